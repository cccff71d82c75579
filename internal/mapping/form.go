package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cfn-aws-auth/internal/awsauth"
)

// grant is the sum of what some owners ask of one ARN.
type grant struct {
	entry     bool
	usernames []string
	groups    []string
}

func (g grant) plus(username string, groups []string) grant {
	if username != "" {
		g.usernames = union(g.usernames, []string{username})
	}
	return grant{entry: true, usernames: g.usernames, groups: union(g.groups, groups)}
}

// form works out the entries for one of a principal's ARNs:
// what is live, less what we added and nobody needs, plus what is wanted.
type form struct {
	added   Added
	entries []awsauth.Entry

	put     grant // written if it is missing
	claimed grant // put, and the claims that may stay but not be written again
	keep    grant // claimed, and what managed compute needs

	defaultUsername string
	adopting        bool // a claim in put has Adopt
	restoring       bool // Adopt has ended by an Update, so what it displaced comes back
}

func (f *form) effective() (entry awsauth.Entry, shadowed []awsauth.Entry, exists bool) {
	if len(f.entries) == 0 {
		return awsauth.Entry{}, nil, false
	}
	last := len(f.entries) - 1
	return f.entries[last], f.entries[:last], true
}

func (f *form) own() Added {
	if f.restoring {
		return f.added.handedBack()
	}
	return f.added
}

// theirs is the username that others have given the ARN, or "".
func (f *form) theirs() string {
	entry, _, _ := f.effective()
	if username := f.own().theirUsername(entry); username != "" || !f.restoring {
		return username
	}
	return f.added.Displaced.Username
}

// ambiguity reports duplicates among which the authenticator picks at random.
func (f *form) ambiguity() error {
	last, shadowed, _ := f.effective()
	for _, e := range shadowed {
		if last.List == awsauth.Users && e.ARN != last.ARN {
			return fmt.Errorf("aws-auth: %s and %s differ only in the case of the ARN, so the authenticator picks one at random. Remove one", e, last)
		}
	}
	return nil
}

// plan extends f.added and returns the changes, with the access that results, or nil for none.
func (f *form) plan(live *awsauth.Document) ([]awsauth.Change, *Access) {
	entry, shadowed, exists := f.effective()
	adopts := exists && f.adopting && f.added.isForeign(entry)
	if adopts {
		f.added.adopt(entry, shadowed)
	}
	// Only the effective entry inherits an adopted username. On a duplicate it would later look like its author's.
	fallback := f.defaultUsername
	if d := f.added.Displaced; d != nil && !f.restoring && d.Username != "" && f.claimed.entry {
		fallback = d.Username
		f.keep = f.keep.plus(d.Username, nil)
	}
	if f.put.entry {
		f.added.Entry = f.added.Entry || !exists
		f.added.addGroups(without(f.put.groups, entry.Groups), shadowed)
	}
	if !exists && !f.put.entry && !f.restoring {
		return nil, nil
	}

	var changes []awsauth.Change
	var result *Access
	last := f.decide(entry, exists, fallback)
	if last.Username != entry.Username && slices.Contains(f.keep.usernames, last.Username) {
		f.added.addUsername(last.Username, shadowed)
	}
	if exists && last.Action == awsauth.Edit {
		f.noteEdit(live, last, adopts)
	}
	last.Original = f.added.Source
	if last.Action != awsauth.Remove {
		result = &Access{Username: last.Username, Groups: last.Groups}
	}
	if alters(last) || (last.Original != "" && !f.keep.entry) {
		changes = append(changes, last)
	}
	for _, c := range f.retireShadowed(shadowed, result != nil) {
		if result == nil && c.Action != awsauth.Remove {
			result = &Access{Username: c.Username, Groups: c.Groups}
		}
		if alters(c) {
			changes = append(changes, c)
		}
	}
	return changes, result
}

// decide returns what the effective entry should become.
func (f *form) decide(entry awsauth.Entry, exists bool, fallback string) awsauth.Change {
	c := f.retire(entry, f.own(), f.keep, fallback)
	if f.restoring {
		c.Groups = append(c.Groups, without(f.added.Displaced.Groups, c.Groups)...)
		c.Username = cmp.Or(f.theirs(), c.Username)
	}
	c.Groups = append(c.Groups, without(f.put.groups, c.Groups)...)
	if len(f.put.usernames) > 0 {
		c.Username = f.put.usernames[0]
	}
	if f.put.entry || f.restoring {
		c.Action = awsauth.Edit
	}
	c.Vouch = f.put.entry || (f.keep.entry && !entry.Miscased())
	if !exists {
		c.Action, c.Entry = awsauth.Add, awsauth.Entry{List: f.added.principal().list(), ARN: f.added.ARN}
		c.Username = cmp.Or(c.Username, fallback)
	}
	return c
}

// retire takes out of an entry what is in own and not in keep. An entry of ours that loses its username gets fallback.
func (f *form) retire(e awsauth.Entry, own Added, keep grant, fallback string) awsauth.Change {
	c := awsauth.Change{Entry: e, Username: e.Username, Groups: without(e.Groups, without(own.Groups, keep.groups))}
	ours := own.ownsUsername(e.Username)
	if ours && !slices.Contains(keep.usernames, e.Username) {
		if c.Username = ""; own.Entry {
			c.Username = fallback
		}
		if !f.put.entry && strings.EqualFold(c.Username, e.Username) {
			c.Username = e.Username
		}
	}
	if own.Entry && !keep.entry && len(c.Groups) == 0 && (ours || e.Username == "") {
		c.Action = awsauth.Remove
	}
	return c
}

// retireShadowed cleans the earlier duplicates, last first. While a later entry covers them,
// those that had a value before we wrote it keep it.
func (f *form) retireShadowed(shadowed []awsauth.Entry, covered bool) []awsauth.Change {
	own := f.own()
	groupsLeft, usernamesLeft := maps.Clone(own.EarlierGroups), maps.Clone(own.EarlierUsernames)
	spared := make([]Added, len(shadowed))
	for i, e := range shadowed {
		spared[i] = own
		for _, group := range union(e.Groups, nil) {
			if groupsLeft[group] > 0 {
				groupsLeft[group]--
				spared[i].Groups = without(spared[i].Groups, []string{group})
			}
		}
		if usernamesLeft[e.Username] > 0 {
			usernamesLeft[e.Username]--
			spared[i].Usernames = without(own.Usernames, []string{e.Username})
		}
	}
	var changes []awsauth.Change
	for i, e := range slices.Backward(shadowed) {
		if !covered {
			spared[i] = own
		}
		c := f.retire(e, spared[i], f.claimed, f.defaultUsername)
		covered = covered || c.Action != awsauth.Remove
		changes = append(changes, c)
	}
	return changes
}

// noteEdit saves what undoing the edit will need.
func (f *form) noteEdit(live *awsauth.Document, c awsauth.Change, adopts bool) {
	e := c.Entry
	if !f.put.entry || (!adopts && !alters(c)) {
		return
	}
	f.added.OtherList = f.added.OtherList || e.List != f.added.principal().list()
	oddlySpelt := !f.added.Entry && (e.Username == "" || len(e.Groups) == 0 || e.Miscased())
	if f.added.Source == "" && (adopts || oddlySpelt) {
		if source := live.Source(e); len(source) <= maxSourceBytes {
			f.added.Source = source
		}
	}
}

func alters(c awsauth.Change) bool {
	return c.Action != awsauth.Edit || c.Username != c.Entry.Username ||
		!awsauth.SameGroups(c.Groups, c.Entry.Groups) || (c.Vouch && c.Entry.Miscased())
}

// takesFromNodes reports a change that could cut off managed compute.
func takesFromNodes(c awsauth.Change) bool {
	usernameGoes := c.Action == awsauth.Remove || c.Username != c.Entry.Username
	return (usernameGoes && isNodeUsername(c.Entry.Username)) || slices.ContainsFunc(without(c.Entry.Groups, c.Groups), isNodeGroup)
}
