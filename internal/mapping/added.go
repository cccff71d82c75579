package mapping

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"cfn-aws-auth/internal/awsauth"
)

// maxSourceBytes keeps a much-commented entry from filling the ledger.
const maxSourceBytes = 4096

// Added is what we have put, or are about to put, into the entries for one ARN.
// It is stored before the write, so that nothing we wrote is ever taken for someone else's.
type Added struct {
	ARN string `json:"arn,omitempty"`
	// Entry means that the entry itself is ours, and with it the default username.
	Entry     bool     `json:"entry,omitempty"`
	Groups    []string `json:"groups,omitempty"`
	Usernames []string `json:"usernames,omitempty"`
	// EarlierGroups and EarlierUsernames count the shadowed duplicates that had a value before we wrote it.
	EarlierGroups    map[string]int `json:"earlierGroups,omitempty"`
	EarlierUsernames map[string]int `json:"earlierUsernames,omitempty"`
	// OtherList means that we edited a role in mapUsers, or a user in mapRoles.
	OtherList bool `json:"otherList,omitempty"`
	// Source is the text of someone's entry, if undoing our edits would not give it back.
	Source    string     `json:"source,omitempty"`
	Displaced *Displaced `json:"displaced,omitempty"`
}

// Displaced is what others had written before Adopt took it over, kept for the rollback.
type Displaced struct {
	Entry    bool     `json:"entry,omitempty"`
	Username string   `json:"username,omitempty"`
	Groups   []string `json:"groups,omitempty"`
}

func (a Added) isEmpty() bool {
	return !a.Entry && len(a.Groups)+len(a.Usernames) == 0 && a.Source == "" && a.Displaced == nil
}

// principal cannot fail: the ARN comes from a claim, or was checked by Decode.
func (a Added) principal() Principal {
	p, _ := ParsePrincipal(a.ARN)
	return p
}

func (a Added) ownsUsername(username string) bool {
	return slices.Contains(a.Usernames, username) || (a.Entry && strings.EqualFold(username, a.principal().DefaultUsername()))
}

// theirUsername returns the entry's username if someone else wrote it.
func (a Added) theirUsername(e awsauth.Entry) string {
	if a.ownsUsername(e.Username) {
		return ""
	}
	return e.Username
}

// isForeign reports whether someone else wrote any of the entry.
func (a Added) isForeign(e awsauth.Entry) bool {
	return !a.Entry || a.theirUsername(e) != "" || len(without(e.Groups, a.Groups)) > 0
}

func (a *Added) addGroups(groups []string, shadowed []awsauth.Entry) {
	for _, group := range groups {
		holders := count(shadowed, func(e awsauth.Entry) bool { return slices.Contains(e.Groups, group) })
		a.EarlierGroups = noteEarlier(a.EarlierGroups, group, holders, slices.Contains(a.Groups, group))
	}
	a.Groups = union(a.Groups, groups)
}

func (a *Added) addUsername(username string, shadowed []awsauth.Entry) {
	if username == "" {
		return
	}
	holders := count(shadowed, func(e awsauth.Entry) bool { return e.Username == username })
	a.EarlierUsernames = noteEarlier(a.EarlierUsernames, username, holders, slices.Contains(a.Usernames, username))
	a.Usernames = union(a.Usernames, []string{username})
}

// noteEarlier never raises the count of a value that was ours already: new holders may be copies of ours.
func noteEarlier(counts map[string]int, value string, holders int, wasOurs bool) map[string]int {
	if wasOurs {
		holders = min(holders, counts[value])
	}
	if holders == counts[value] {
		return counts
	}
	result := map[string]int{}
	maps.Copy(result, counts)
	if result[value] = holders; holders == 0 {
		delete(result, value)
	}
	return result
}

func count(entries []awsauth.Entry, matches func(awsauth.Entry) bool) int {
	n := 0
	for _, e := range entries {
		if matches(e) {
			n++
		}
	}
	return n
}

// adopt makes all of the effective entry ours, and remembers which parts were not.
func (a *Added) adopt(e awsauth.Entry, shadowed []awsauth.Entry) {
	var displaced Displaced
	if a.Displaced != nil {
		displaced = *a.Displaced
	}
	theirGroups := without(e.Groups, a.Groups)
	displaced.Entry = displaced.Entry || !a.Entry
	displaced.Groups = union(displaced.Groups, theirGroups)
	if username := a.theirUsername(e); username != "" {
		displaced.Username = username
		a.addUsername(username, shadowed)
	}
	a.addGroups(theirGroups, shadowed)
	a.Entry, a.Displaced = true, &displaced
}

// purge makes every duplicate ours, with no way back: the adopting resource is being deleted.
func (a *Added) purge(entries []awsauth.Entry) {
	if d := a.Displaced; d != nil {
		entries = append(slices.Clone(entries), awsauth.Entry{Username: d.Username, Groups: d.Groups})
	}
	for _, e := range entries {
		a.Entry = true
		a.addGroups(e.Groups, nil)
		a.addUsername(e.Username, nil)
	}
	a.Displaced, a.Source, a.EarlierGroups, a.EarlierUsernames = nil, "", nil, nil
}

// handedBack is what stays ours when the displaced parts return to their authors.
func (a Added) handedBack() Added {
	a.Entry = a.Entry && !a.Displaced.Entry
	a.Groups = without(a.Groups, a.Displaced.Groups)
	a.Usernames = without(a.Usernames, []string{a.Displaced.Username})
	a.Displaced = nil
	return a
}

// trimmed is what is still ours once all but keep has left aws-auth.
func (a Added) trimmed(keep grant) Added {
	a.Entry = a.Entry && keep.entry
	a.Groups = intersection(a.Groups, keep.groups)
	a.Usernames = intersection(a.Usernames, keep.usernames)
	a.EarlierGroups = onlyKeys(a.EarlierGroups, a.Groups)
	a.EarlierUsernames = onlyKeys(a.EarlierUsernames, a.Usernames)
	if !keep.entry && a.Displaced == nil {
		a.Source = ""
	}
	return a
}

func onlyKeys(counts map[string]int, keys []string) map[string]int {
	counts = maps.Clone(counts)
	maps.DeleteFunc(counts, func(key string, _ int) bool { return !slices.Contains(keys, key) })
	return counts
}

// sameAdded compares as stored, where nil and empty are alike.
func sameAdded(a, b []Added) bool {
	return slices.EqualFunc(a, b, func(x, y Added) bool {
		left, _ := json.Marshal(x)
		right, _ := json.Marshal(y)
		return bytes.Equal(left, right)
	})
}
