package reconcile

import (
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"cfn-aws-auth/internal/mapping"
)

// A stack's resources arrive all at once, and only one write to aws-auth can win at a time. So in a crowd
// a request stores its record and waits, for whoever next wins aws-auth to take it along.
const (
	// crowdSize is how many other pending records make a crowd. One may be a crash's leftover.
	crowdSize = 2
	queueTime = 200 * time.Millisecond
)

var errQueued = errors.New("many requests are being handled at once")

func isCrowded(ledger *corev1.ConfigMap, own *plan) bool {
	return len(pendingKeys(ledger, own)) >= crowdSize
}

// pendingKeys need not decode the records: inside their strings, every quote is escaped.
func pendingKeys(ledger *corev1.ConfigMap, own *plan) []string {
	if ledger == nil {
		return nil
	}
	var keys []string
	for key, text := range ledger.Data {
		if key != own.key && strings.Contains(text, `"pending":`) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// pendingPeers are the other records that are ready to be written. Taking them along lets a burst
// of requests share a few writes to aws-auth, where each would otherwise have to win its own.
func (op *operation) pendingPeers(s *snapshot, own *plan) []*plan {
	if op.alone || (len(own.Changes) == 0 && !isPending(own)) {
		return nil
	}
	var peers []*plan
	for _, key := range pendingKeys(s.ledger, own) {
		if record, err := mapping.Decode(key, s.records[key]); err == nil {
			if p := newPlan(s, op.input(s, record)); !p.AskEKS && !p.changesRecord() {
				peers = append(peers, p)
			}
		}
	}
	return peers
}
