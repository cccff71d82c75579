package mapping

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Version is the ledger's format. What one release stores, every later one must open.
const Version = 1

const (
	// MaxEventAge is how long after signing a Create or Update is still applied.
	MaxEventAge = time.Hour
	// tombstoneLife is well over MaxEventAge, so that no late Create outlives its Delete.
	tombstoneLife = 2 * time.Hour
	// keptLife is how long EKS's word on managed compute is trusted before asking again.
	keptLife = time.Hour
)

// Record is all that the ledger knows of one principal.
type Record struct {
	Version   int            `json:"v"`
	Principal Principal      `json:"principal"`
	Claims    map[Owner]Slot `json:"claims,omitempty"`
	Added     []Added        `json:"added,omitempty"`
	// Kept is the managed compute that needed grants which no claim wants any more, as of KeptAt.
	Kept   []Compute `json:"kept,omitempty"`
	KeptAt time.Time `json:"keptAt,omitzero"`
	// Pending is a random token, set while aws-auth may not match the record.
	Pending string `json:"pending,omitempty"`
}

// Slot is one owner's claim, or its tombstone.
type Slot struct {
	At time.Time `json:"at"`
	Claim
	Deleted bool `json:"deleted,omitempty"`
	// Attempt names the one invocation that may undo this claim.
	Attempt string `json:"attempt,omitempty"`
	// Undone holds the failed attempts that this slot has replaced, each with the slot that it replaced in turn.
	Undone map[string]*Slot `json:"undone,omitempty"`
	// StrayID is a physical id, not ours, that the resource had. Its clean-up Delete must not end the claim.
	StrayID string `json:"strayId,omitempty"`
}

// NewRecord returns the record of a principal that nobody has claimed.
func NewRecord(p Principal) Record { return Record{Version: Version, Principal: p} }

// Key names a principal's record: readable, and unique through the hash.
func Key(p Principal) string {
	name := strings.Map(func(r rune) rune {
		if strings.ContainsRune("+=,@", r) {
			return '-'
		}
		return r
	}, strings.ToLower(p.Name))
	sum := sha256.Sum256([]byte(p.ID()))
	return p.Kind + "." + name + "." + hex.EncodeToString(sum[:8])
}

// Owners lists those with a live claim, in a fixed order.
func (r Record) Owners() []Owner {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Claims)), func(o Owner) bool { return r.Claims[o].Deleted })
}

func (r Record) clone() Record {
	claims := map[Owner]Slot{}
	maps.Copy(claims, r.Claims)
	r.Claims, r.Added = claims, slices.Clone(r.Added)
	return r
}

// WithoutTombstones is the smallest record that means the same, for a ledger with no room.
func (r Record) WithoutTombstones() Record {
	r = r.clone()
	maps.DeleteFunc(r.Claims, func(_ Owner, s Slot) bool { return s.Deleted })
	return r
}

// Encode returns the stored text, or "" if there is nothing to keep. ARNs that repeat the
// record's own are left out, so that thousands of records fit one ConfigMap.
func (r Record) Encode() string {
	if len(r.Claims) == 0 && len(r.Added) == 0 && r.Pending == "" {
		return ""
	}
	r = r.clone()
	for owner, slot := range r.Claims {
		if slot.Principal == r.Principal {
			slot.Principal = Principal{}
			r.Claims[owner] = slot
		}
	}
	for i := range r.Added {
		if r.Added[i].ARN == r.Principal.MappedARN() {
			r.Added[i].ARN = ""
		}
	}
	text, _ := json.Marshal(r) // nothing in a Record can fail to encode
	return string(text)
}

// Decode reads the record stored under key.
func Decode(key, text string) (Record, error) {
	r, err := decode(key, text)
	if err != nil {
		return Record{}, fmt.Errorf("the ledger record %s in kube-system/aws-auth-claims %w", key, err)
	}
	return r, nil
}

func decode(key, text string) (Record, error) {
	const mend = "Correct it, or remove it and its aws-auth entry by hand"
	var r Record
	err := json.Unmarshal([]byte(text), &r)
	if err != nil {
		// A later format may not fit Record at all.
		var header struct{ V int }
		if json.Unmarshal([]byte(text), &header) != nil || header.V == Version {
			return r, fmt.Errorf("cannot be read (%w). %s", err, mend)
		}
		r.Version = header.V
	}
	if r.Version != Version {
		return r, fmt.Errorf("has format version %d, and this release reads %d. Deploy the newer release again", r.Version, Version)
	}
	if Key(r.Principal) != key {
		return r, errors.New("is about another principal than its key says. " + mend)
	}
	for owner, slot := range r.Claims {
		if slot.Principal == (Principal{}) {
			slot.Principal = r.Principal
			r.Claims[owner] = slot
		}
		if _, known := ParseType(string(slot.Type)); !known || slot.Principal.ID() != r.Principal.ID() {
			return r, errors.New("has a claim of an unknown type or on another principal. " + mend)
		}
	}
	for i, added := range r.Added {
		if added.ARN == "" {
			r.Added[i].ARN = r.Principal.MappedARN()
		} else if p, err := ParsePrincipal(added.ARN); err != nil || p.ID() != r.Principal.ID() {
			return r, errors.New("lists an entry of another principal. " + mend)
		}
	}
	return r, nil
}
