package awsauth

import (
	"encoding/json"
	"strings"
)

// Annotation is the one piece of aws-auth's metadata that is ours.
const Annotation = "cfn-aws-auth/last-write"

// maxBlankBytes keeps the annotation small. A longer run of white space is not put back.
const maxBlankBytes = 1024

// blanks remembers how each list said "nothing" before our first entry took its place,
// so that removing the last entry can say it the same way. Nil means the key was absent.
type blanks map[List]*string

type annotation struct {
	ID     string `json:"id"`
	Blanks blanks `json:"wasEmpty,omitempty"`
}

func readBlanks(value string) blanks {
	var a annotation
	_ = json.Unmarshal([]byte(value), &a) // without it, an emptied list is just left blank
	result := blanks{}
	for _, name := range lists {
		if text, ok := a.Blanks[name]; ok && (text == nil || isPlaceholder(*text)) {
			result[name] = text
		}
	}
	return result
}

// AnnotationValue returns the value of Annotation for a write. A fresh id makes the write
// a change even when the data is the same, which is what fences stalled writers.
func (d *Document) AnnotationValue(id string) string {
	value, _ := json.Marshal(annotation{ID: id, Blanks: d.blanks}) // strings always encode
	return string(value)
}

// isPlaceholder reports text that is one of the usual spellings of an empty list, and no more.
func isPlaceholder(text string) bool {
	switch strings.TrimSpace(text) {
	case "", "``", `""`, "''":
		return true
	}
	// The authenticator gives these to the YAML parser, which is stricter about white space.
	switch strings.Trim(text, " \r\n") {
	case "[]", "null", "~":
		return true
	}
	return false
}
