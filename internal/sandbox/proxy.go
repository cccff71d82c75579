package sandbox

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Fault handles the function's nth call to Kubernetes, counted from 1. It may pass the call on to next.
type Fault func(n int, w http.ResponseWriter, r *http.Request, next http.Handler)

// Proxy records the function's calls to Kubernetes, and can make them fail.
type Proxy struct {
	url  string
	ca   []byte
	next http.Handler

	mutex sync.Mutex
	fault Fault
	calls []string
}

func (s *Sandbox) startProxy() (*Proxy, error) {
	target, err := url.Parse(s.config.Host)
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	next := httputil.NewSingleHostReverseProxy(target)
	next.ErrorLog = quiet
	if next.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(s.config)); err != nil {
		return nil, err
	}
	p := &Proxy{next: next}
	server := s.listen(httptest.NewUnstartedServer(p))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	p.url, p.ca = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return p, nil
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mutex.Lock()
	p.calls = append(p.calls, r.Method+" "+path.Base(r.URL.Path))
	n, fault := len(p.calls), p.fault
	p.mutex.Unlock()
	if fault == nil {
		p.next.ServeHTTP(w, r)
	} else {
		fault(n, w, r, p.next)
	}
}

// Inject sets the fault, and counts calls from the start again.
func (p *Proxy) Inject(fault Fault) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.fault, p.calls = fault, nil
}

// Reset removes the fault, and returns the calls since it was set, such as "PUT aws-auth".
func (p *Proxy) Reset() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	calls := p.calls
	p.fault, p.calls = nil, nil
	return calls
}

// Reject answers as the API server does when a request fails.
func Reject(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(object{"apiVersion": "v1", "kind": "Status", "status": metav1.StatusFailure, "code": code, "message": message})
}

// Hang never replies.
func Hang(r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // the server notices a closed connection only after the body
	<-r.Context().Done()
}
