package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"cfn-aws-auth/internal/cluster"
)

var (
	errLostReply = &cluster.Passing{Err: errors.New("the reply was lost"), Patience: undoTime}
	errNoTime    = &cluster.Passing{Err: errors.New("no reply came before the deadline"), Patience: -1}
	errAdmission = fmt.Errorf("a webhook denied the request: %w", cluster.ErrRefused)
)

// call is one use of the Store.
type call struct {
	verb, name string
	configMap  *corev1.ConfigMap
	swaps      []cluster.Swap
}

func (c call) String() string { return c.verb + " " + c.name }

// on returns the ConfigMap as the API server would leave it. It never changes current.
func (c call) on(current *corev1.ConfigMap, version string) (*corev1.ConfigMap, error) {
	next := current.DeepCopy()
	switch {
	case c.verb == "get", c.verb == "create" && current != nil:
		return current, nil
	case c.verb == "create":
		next = &corev1.ConfigMap{}
		next.Name = c.name
	case current == nil:
		return nil, cluster.ErrConflict
	case c.verb == "update":
		if c.configMap.ResourceVersion != current.ResourceVersion {
			return current, cluster.ErrConflict
		}
		if maps.Equal(c.configMap.Data, current.Data) && maps.Equal(c.configMap.Annotations, current.Annotations) {
			return current, nil // a write that changes nothing keeps the version
		}
		next = c.configMap.DeepCopy()
	default:
		if next.Data == nil {
			next.Data = map[string]string{}
		}
		for _, swap := range c.swaps {
			values := next.Data
			if swap.Annotation {
				values = next.Annotations
			}
			if values[swap.Key] != swap.Old {
				return current, cluster.ErrConflict
			}
			if values[swap.Key] = swap.New; swap.New == "" {
				delete(values, swap.Key)
			}
		}
	}
	if c.name == AuthName { // nothing reads the ledger's version
		next.ResourceVersion = version
	}
	return next, nil
}

// storeFunc is a Store that hands every call to one function.
type storeFunc func(call) (*corev1.ConfigMap, error)

func (f storeFunc) Get(_ context.Context, name string) (*corev1.ConfigMap, error) {
	found, err := f(call{verb: "get", name: name})
	if err != nil {
		return nil, err
	}
	return found.DeepCopy(), nil
}

func (f storeFunc) CreateEmpty(_ context.Context, name string) error {
	_, err := f(call{verb: "create", name: name})
	return err
}

func (f storeFunc) Update(_ context.Context, configMap *corev1.ConfigMap) error {
	_, err := f(call{verb: "update", name: configMap.Name, configMap: configMap.DeepCopy()})
	return err
}

func (f storeFunc) Swap(_ context.Context, seen *corev1.ConfigMap, swaps []cluster.Swap) error {
	_, err := f(call{verb: "swap", name: seen.Name, configMap: seen.DeepCopy(), swaps: swaps})
	return err
}

// memory is a cluster that one invocation at a time talks to.
type memory struct {
	configMaps map[string]*corev1.ConfigMap
	calls      int
	writes     map[string]int
	// reject fails a call before it has any effect.
	reject func(call) error
	cache  Cache
}

func newMemory(auth, ledger *corev1.ConfigMap) *memory {
	return &memory{configMaps: map[string]*corev1.ConfigMap{AuthName: auth, LedgerName: ledger}, writes: map[string]int{}}
}

func (m *memory) serve(c call) (*corev1.ConfigMap, error) {
	if m.calls++; m.reject != nil {
		if err := m.reject(c); err != nil {
			return nil, err
		}
	}
	if c.verb != "get" {
		m.writes[c.name]++
	}
	next, err := c.on(m.configMaps[c.name], fmt.Sprint("call ", m.calls))
	m.configMaps[c.name] = next
	return next, err
}

func (m *memory) reconciler() *Reconciler { return newReconciler(m.serve, &m.cache) }

// roles returns the text of mapRoles.
func roles(auth *corev1.ConfigMap) string {
	if auth == nil {
		return ""
	}
	return auth.Data["mapRoles"]
}

// withRoles returns aws-auth as another tool would leave it.
func withRoles(auth *corev1.ConfigMap, text, version string) *corev1.ConfigMap {
	if auth = auth.DeepCopy(); auth == nil {
		auth = &corev1.ConfigMap{}
	}
	auth.Name, auth.ResourceVersion, auth.Data = AuthName, version, map[string]string{"mapRoles": text}
	return auth
}
