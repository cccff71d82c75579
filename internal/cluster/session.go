package cluster

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/aws-iam-authenticator/pkg/token"
)

// Namespace holds both ConfigMaps.
const Namespace = "kube-system"

const (
	fieldManager = "cfn-aws-auth"
	// metadataOnly spares the server from sending back up to 1 MiB that we would not read.
	metadataOnly = runtime.ContentTypeProtobuf + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
)

// codecs knows ConfigMaps alone. The clientset's scheme would double the start-up time.
var codecs = sync.OnceValue(func() runtime.NegotiatedSerializer {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.ConfigMap{})
	scheme.AddKnownTypes(metav1.SchemeGroupVersion, &metav1.PartialObjectMetadata{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	return serializer.NewCodecFactory(scheme).WithoutConversion()
})

// Session is one invocation's sign-in to Kubernetes. It is not for concurrent use.
type Session struct {
	Description
	cluster *Cluster
	client  *rest.RESTClient
	token   string
}

// Connect makes no call.
func (c *Cluster) Connect(d Description) (*Session, error) {
	client, err := rest.RESTClientFor(&rest.Config{
		Host:    d.endpoint,
		APIPath: "/api",
		// A thawed Lambda takes 45 s to notice a dead HTTP/2 connection, and keeps using it meanwhile.
		TLSClientConfig: rest.TLSClientConfig{CAData: d.caBundle, NextProtos: []string{"http/1.1"}},
		ContentConfig: rest.ContentConfig{
			GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: codecs(), ContentType: runtime.ContentTypeProtobuf,
		},
		UserAgent:          fieldManager,
		QPS:                -1,
		Timeout:            requestTimeout,
		DisableCompression: true,
	})
	if err != nil {
		return nil, fmt.Errorf("cluster %s: making a client: %w", c.Name, err)
	}
	return &Session{Description: d, cluster: c, client: client}, nil
}

func (s *Session) signIn(ctx context.Context) error {
	// The generator takes no context, so fill the credentials cache under ours first.
	if _, err := s.cluster.signer.Credentials.Retrieve(ctx); awsStatus(err) == http.StatusForbidden {
		return &Passing{s.cluster.awsError(err), deniedPatience} // the trust may be seconds old
	} else if err != nil {
		return s.cluster.awsError(err)
	}
	generator, err := token.NewGenerator(false, false)
	if err != nil {
		return err
	}
	// The authenticator accepts only STS's public host names, whichever endpoint we call ourselves.
	client := sts.NewFromConfig(s.cluster.signer, func(o *sts.Options) { o.BaseEndpoint = nil })
	minted, err := generator.GetWithSTS(s.tokenID, client)
	if err != nil {
		return fmt.Errorf("cluster %s: signing a token: %w", s.cluster.Name, err)
	}
	s.token = minted.Token
	return nil
}

func (s *Session) do(ctx context.Context, request *rest.Request, name string) (rest.Result, error) {
	if s.token == "" {
		if err := s.signIn(ctx); err != nil {
			return rest.Result{}, err
		}
	}
	return request.Namespace(Namespace).Resource("configmaps").Name(name).SetHeader("Authorization", "Bearer "+s.token).Do(ctx), nil
}

// write returns the new resourceVersion.
func (s *Session) write(ctx context.Context, verb string, request *rest.Request, name string) (string, error) {
	result, err := s.do(ctx, request.Param("fieldManager", fieldManager).SetHeader("Accept", metadataOnly), name)
	if err != nil {
		return "", err
	}
	var stored metav1.PartialObjectMetadata
	err = result.Into(&stored)
	return stored.ResourceVersion, s.classify(verb, name, err)
}

// Get returns nil if the ConfigMap does not exist.
func (s *Session) Get(ctx context.Context, name string) (*corev1.ConfigMap, error) {
	result, err := s.do(ctx, s.client.Get(), name)
	if err != nil {
		return nil, err
	}
	found := &corev1.ConfigMap{}
	switch err := result.Into(found); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, s.classify("reading", name, err)
	}
	return found, nil
}

// CreateEmpty leaves an existing ConfigMap's data alone. It is an apply, not a POST, so that RBAC can limit it by name.
func (s *Session) CreateEmpty(ctx context.Context, name string) error {
	body := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q}}`, name)
	_, err := s.write(ctx, "creating", s.client.Patch(types.ApplyYAMLPatchType).Body(body), name)
	return err
}

// Update writes the ConfigMap if it is still at its resourceVersion, and then advances that.
func (s *Session) Update(ctx context.Context, configMap *corev1.ConfigMap) error {
	version, err := s.write(ctx, "writing", s.client.Put().Body(configMap), configMap.Name)
	if err == nil {
		configMap.ResourceVersion = version
	}
	return err
}
