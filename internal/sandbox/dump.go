package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// ReadText reads a user's file. PowerShell redirects to UTF-16, with a byte order mark.
func ReadText(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return string(text), err
}

// ReadDump reads what "kubectl get configmap aws-auth -o yaml" printed.
func ReadDump(path string) (*corev1.ConfigMap, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	var dump corev1.ConfigMap
	if err := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), len(text)).Decode(&dump); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is empty. If the cluster has no aws-auth yet, leave AWS_AUTH out", path)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a ConfigMap in YAML or JSON: %w", path, err)
	}
	if dump.Kind != "ConfigMap" || dump.Name != AuthName {
		return nil, fmt.Errorf("%s has the kind %q and the name %q, so it is not the aws-auth ConfigMap. "+
			"Make it with: kubectl -n kube-system get configmap aws-auth -o yaml", path, dump.Kind, dump.Name)
	}
	return &dump, nil
}
