package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"cfn-aws-auth/internal/awsauth"
	"cfn-aws-auth/internal/mapping"
)

// The operator's orders are annotations on the ledger, where they fit even when its data is full.
const (
	BlockPrefix   = "block.cfn-aws-auth/"
	ReleasePrefix = "release.cfn-aws-auth/"
)

// snapshot is one round's view of the cluster. A ConfigMap is nil if it is missing.
type snapshot struct {
	auth, ledger *corev1.ConfigMap
	live         *awsauth.Document
	records      map[string]string

	blocks    map[string]block  // by principal ID
	releases  map[string]string // annotation to stack or owner
	badOrders []error
}

type block struct {
	annotation string
	principal  mapping.Principal
}

// read takes aws-auth first. Whoever changes a record afterwards also writes aws-auth,
// so a write at this version cannot rest on an outdated record.
func (r *Reconciler) read(ctx context.Context) (*snapshot, error) {
	s := &snapshot{}
	var err error
	if s.auth, err = r.Store.Get(ctx, AuthName); err != nil {
		return nil, err
	}
	if s.ledger, err = r.Store.Get(ctx, LedgerName); err != nil {
		return nil, err
	}
	s.live = r.document(s.auth)
	if s.ledger != nil {
		s.records = s.ledger.Data
		s.readOrders(s.ledger.Annotations)
	}
	return s, nil
}

func (r *Reconciler) document(auth *corev1.ConfigMap) *awsauth.Document {
	if auth == nil {
		return awsauth.Read(nil, "", nil)
	}
	document := awsauth.Read(auth.Data, auth.Annotations[awsauth.Annotation], r.Cache.Load())
	r.Cache.Store(document)
	return document
}

func (s *snapshot) readOrders(annotations map[string]string) {
	s.blocks, s.releases = map[string]block{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		switch value := annotations[name]; {
		case strings.HasPrefix(name, BlockPrefix):
			if p, err := mapping.ParseCaller(strings.TrimSpace(value)); err != nil {
				s.badOrders = append(s.badOrders, fmt.Errorf("the annotation %s on %s blocks nobody: %w", name, LedgerName, err))
			} else {
				s.blocks[p.ID()] = block{name, p}
			}
		case strings.HasPrefix(name, ReleasePrefix) && value != "":
			s.releases[name] = value
		}
	}
}

// record returns a principal's record, stored or new.
func (s *snapshot) record(p mapping.Principal) (mapping.Record, error) {
	key := mapping.Key(p)
	if text, stored := s.records[key]; stored {
		return mapping.Decode(key, text)
	}
	return mapping.NewRecord(p), nil
}

// confirm fails with errAgain if a doubtful plan's entries changed while the ledger was read.
// A grant of ours that was withdrawn in between would have looked like someone else's.
func (r *Reconciler) confirm(ctx context.Context, s *snapshot, plans ...*plan) error {
	doubtful := slices.DeleteFunc(slices.Clone(plans), func(p *plan) bool { return !p.Doubtful })
	if len(doubtful) == 0 {
		return nil
	}
	auth, err := r.Store.Get(ctx, AuthName)
	if err != nil {
		return err
	}
	now := r.document(auth)
	for _, p := range doubtful {
		for _, arn := range p.ARNs {
			if !slices.EqualFunc(s.live.Find(arn), now.Find(arn), sameAccess) {
				return errAgain
			}
		}
	}
	return nil
}

func sameAccess(a, b awsauth.Entry) bool {
	return a.Username == b.Username && awsauth.SameGroups(a.Groups, b.Groups)
}
