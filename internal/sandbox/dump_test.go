package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestADumpReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "kind: ConfigMap\nmetadata:\n  name: aws-auth\ndata:\n  mapRoles: |\n    # Släpp\n    []\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for text, problem := range map[string]string{
		clean: "", windows: "", "\ufeff" + clean: "", "---\n" + clean: "", powerShell: "",
		`{"kind":"ConfigMap","metadata":{"name":"aws-auth"},"data":{"mapRoles":"# Släpp\n[]\n"}}`: "",
		"":                       "is empty",
		"kind: List\nitems: []":  `the kind "List"`,
		"data:\n\tmapRoles: x\n": "line 2",
	} {
		path := filepath.Join(t.TempDir(), "dump.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		dump, err := ReadDump(path)
		if (err == nil) != (problem == "") || !strings.Contains(fmt.Sprint(err), problem) {
			t.Errorf("%q: want the problem %q, got %v", text, problem, err)
		} else if err == nil && dump.Data["mapRoles"] != "# Släpp\n[]\n" {
			t.Errorf("%q: got %q", text, dump.Data["mapRoles"])
		}
	}
}
