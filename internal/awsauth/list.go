package awsauth

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Entry is one item of a list, as the authenticator understands it.
type Entry struct {
	List     List
	Index    int
	ARN      string // empty if the item matches no single ARN
	Username string
	Groups   []string

	fault string
	raw   json.RawMessage
}

func (e Entry) String() string { return fmt.Sprintf("%s entry %d", e.List, e.Index+1) }

// Miscased reports a field spelt like roleARN, which upstream accepts and EKS is said to ignore.
// It does no harm beside the proper spelling, which wins in both.
func (e Entry) Miscased() bool {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(e.raw, &fields) // an item that is no mapping has no fields
	for key := range fields {
		if field := e.List.standardField(key); field != "" && field != key {
			if proper, ok := fields[field]; !ok || string(proper) == "null" {
				return true
			}
		}
	}
	return false
}

// standardField returns the proper spelling of a key that we edit, or "".
func (l List) standardField(key string) string {
	for _, field := range []string{l.arnField(), "username", "groups"} {
		if strings.EqualFold(key, field) {
			return field
		}
	}
	return ""
}

// list is the text under one key, with its readings worked out on first use.
type list struct {
	name    List
	text    string
	read    func() ([]json.RawMessage, error)
	index   func() entryIndex
	outline func() (outline, error)
}

type entryIndex struct {
	entries []Entry
	byARN   map[string][]int
}

// foldCase gives one key to all that strings.EqualFold, which the authenticator uses, may match.
func foldCase(arn string) string { return strings.ToLower(strings.ToUpper(arn)) }

func newList(name List, text string) *list {
	l := &list{name: name, text: text}
	l.read = sync.OnceValues(func() ([]json.RawMessage, error) { return readItems(name, text) })
	l.outline = sync.OnceValues(func() (outline, error) { return scan(text) })
	l.index = sync.OnceValue(func() entryIndex {
		items, _ := l.read()
		index := entryIndex{entries: make([]Entry, len(items)), byARN: make(map[string][]int, len(items))}
		for i, item := range items {
			entry := decodeEntry(name, i, item)
			index.entries[i] = entry
			if key := foldCase(entry.ARN); key != "" {
				index.byARN[key] = append(index.byARN[key], i)
			}
		}
		return index
	})
	return l
}

// readItems takes the authenticator's two steps: YAML 1.1 to JSON, then encoding/json.
func readItems(name List, text string) ([]json.RawMessage, error) {
	if isPlaceholder(text) {
		return nil, nil
	}
	var items []json.RawMessage
	converted, err := utilyaml.ToJSON([]byte(text))
	if err == nil && json.Unmarshal(converted, &items) != nil {
		err = errors.New(`it is not a list; each entry starts with "- "`)
	}
	if err != nil {
		return nil, fmt.Errorf("aws-auth: %s does not parse, so nobody in it can sign in (%s). "+
			"Correct it with: kubectl -n kube-system edit configmap aws-auth", name, explain(text, err))
	}
	return items, nil
}

// explain adds the line to the one common error that the parser gives without a position.
func explain(text string, err error) string {
	if strings.Contains(err.Error(), "invalid map key") {
		o, _ := scan(text) // the syntax is sound: {{x}} is a mapping whose key is a mapping
		if p := bareTemplate(text, o.root); p >= 0 {
			return fmt.Sprintf("line %d: a value that starts with {{ needs quotes", source(text).line(p))
		}
	}
	return fmt.Sprintf("%.300s", err.Error())
}

// bareTemplate returns the position of the first unquoted {{ that starts a value, or -1.
func bareTemplate(text string, n node) int {
	if n.kind == flowMap && strings.HasPrefix(text[n.start:], "{{") {
		return n.start
	}
	for _, it := range n.items {
		if p := bareTemplate(text, it.value); p >= 0 {
			return p
		}
	}
	return -1
}

func decodeEntry(name List, i int, item json.RawMessage) Entry {
	var fields struct {
		RoleARN, UserARN, Username string
		Groups                     []string
		SSO                        *struct{}
	}
	// Like the authenticator, keep whatever decoded around a value of the wrong type.
	err := json.Unmarshal(item, &fields)
	entry := Entry{List: name, Index: i, ARN: fields.UserARN, Username: fields.Username, Groups: fields.Groups, raw: item}
	matcher := name == Roles && fields.SSO != nil
	if name == Roles {
		entry.ARN = fields.RoleARN
	}
	var wrongType *json.UnmarshalTypeError
	switch {
	case matcher && entry.ARN != "":
		entry.ARN, entry.fault = "", "has both rolearn and sso, and is ignored"
	case !matcher && entry.ARN == "":
		entry.fault = fmt.Sprintf("has no %s, and is ignored", name.arnField())
	case errors.As(err, &wrongType):
		entry.fault = fmt.Sprintf("has a value of the wrong type (%s) in %s, which is read as empty",
			wrongType.Value, strings.ToLower(wrongType.Field))
	}
	return entry
}

func (l *list) warnings() []string {
	if _, err := l.read(); err != nil {
		return []string{err.Error()}
	}
	var warnings []string
	for _, entry := range l.index().entries {
		if entry.fault != "" {
			warnings = append(warnings, entry.String()+" "+entry.fault)
		}
		for _, group := range entry.Groups {
			if strings.Contains(group, " - ") {
				warnings = append(warnings, fmt.Sprintf("%s has the single group %.200q: check its indentation", entry, group))
			}
		}
	}
	if isPlaceholder(l.text) {
		return warnings
	}
	if o, err := l.outline(); err == nil && o.ignoresText(source(l.text)) {
		line := source(l.text).line(o.rest)
		warnings = append(warnings, fmt.Sprintf("%s is ignored from line %d on, where the list has already ended", l.name, line))
	}
	return warnings
}
