// Command release turns a built bootstrap into a zip and a template that deploy without Go.
package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func main() {
	dir := flag.String("dir", "dist", "the folder that holds bootstrap, and receives the release")
	arch := flag.String("arch", "arm64", "the GOARCH that bootstrap was built for")
	flag.Parse()
	if err := errors.Join(writeZip(*dir), writeTemplate(*dir, *arch)); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// writeZip fixes the date and the mode, so that the same source gives the same bytes.
func writeZip(dir string) error {
	bootstrap := filepath.Join(dir, "bootstrap")
	binary, err := os.ReadFile(bootstrap)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	header := &zip.FileHeader{Name: "bootstrap", Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	header.SetMode(0o755)
	file, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = file.Write(binary)
	if err = errors.Join(err, archive.Close()); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, "function.zip"), out.Bytes(), 0o644), os.Remove(bootstrap))
}

func writeTemplate(dir, arch string) error {
	source, err := os.ReadFile("template.yaml")
	if err != nil {
		return err
	}
	text := strings.ReplaceAll(string(source), "\r\n", "\n")
	for old, replacement := range map[string]string{
		"CodeUri: .\n": "CodeUri: function.zip\n",
		"    Metadata:\n      BuildMethod: makefile\n": "",
		"Architectures: [arm64]":                       "Architectures: [" + strings.Replace(arch, "amd64", "x86_64", 1) + "]",
	} {
		if strings.Count(text, old) != 1 {
			return fmt.Errorf("template.yaml must hold %q exactly once", old)
		}
		text = strings.Replace(text, old, replacement, 1)
	}
	return os.WriteFile(filepath.Join(dir, "template.yaml"), []byte(text), 0o644)
}
