package sandbox

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// Every role session has an instance's name, so that node templates can be filled in.
const (
	SessionName    = "i-0123456789abcdef0"
	PrivateDNSName = "ip-10-0-0-1.eu-north-1.compute.internal"
)

const secretKey = "made-up"

// credentialsFor makes keys whose session token says who they are. Each set is new, so no cached verdict applies.
func credentialsFor(principal string) aws.Credentials {
	return aws.Credentials{
		AccessKeyID: "ASIA" + rand.Text()[:16], SecretAccessKey: secretKey,
		SessionToken: base64.RawURLEncoding.EncodeToString([]byte(principal)),
	}
}

func principalOf(sessionToken string) string {
	principal, _ := base64.RawURLEncoding.DecodeString(sessionToken)
	return string(principal)
}

// routeSTS has to change the default transport: the authenticator's verifier uses no other.
var routeSTS = sync.OnceFunc(func() { http.DefaultTransport = stsRouter{http.DefaultTransport} })

type stsRouter struct{ loopback http.RoundTripper }

func (r stsRouter) RoundTrip(request *http.Request) (*http.Response, error) {
	switch host := request.URL.Hostname(); {
	case strings.HasPrefix(host, "sts."):
		reply := httptest.NewRecorder()
		getCallerIdentity(reply, request)
		return reply.Result(), nil
	case host == "127.0.0.1":
		return r.loopback.RoundTrip(request)
	default:
		return nil, fmt.Errorf("%s is outside the sandbox", host)
	}
}

func getCallerIdentity(w http.ResponseWriter, request *http.Request) {
	caller, err := arn.Parse(principalOf(request.URL.Query().Get("X-Amz-Security-Token")))
	if err != nil || !isSigned(request) {
		http.Error(w, "SignatureDoesNotMatch", http.StatusForbidden)
		return
	}
	userID := "AIDAEXAMPLE"
	if strings.HasPrefix(caller.Resource, "role/") {
		// STS leaves out a role's path, which is why an entry with one never matches.
		caller.Service, caller.Resource = "sts", "assumed-role/"+path.Base(caller.Resource)+"/"+SessionName
		userID = "AROAEXAMPLE:" + SessionName
	}
	_ = json.NewEncoder(w).Encode(object{"GetCallerIdentityResponse": object{
		"GetCallerIdentityResult": object{"Account": caller.AccountID, "Arn": caller.String(), "UserId": userID},
	}})
}

// isSigned signs the request again, so that a token for another cluster fails as it would at STS.
func isSigned(request *http.Request) bool {
	query := request.URL.Query()
	signature, scope := query.Get("X-Amz-Signature"), strings.Split(query.Get("X-Amz-Credential"), "/")
	at, err := time.Parse(amzDate, query.Get("X-Amz-Date"))
	if err != nil || len(scope) < 3 {
		return false
	}
	query.Del("X-Amz-Signature")
	again := request.Clone(request.Context())
	again.URL.RawQuery = query.Encode()
	again.Header.Del("Accept")
	keys := aws.Credentials{AccessKeyID: scope[0], SecretAccessKey: secretKey, SessionToken: query.Get("X-Amz-Security-Token")}
	signed, _, err := v4.NewSigner().PresignHTTP(request.Context(), keys, again, fmt.Sprintf("%x", sha256.Sum256(nil)), "sts", scope[2], at)
	return err == nil && strings.HasSuffix(signed, "X-Amz-Signature="+signature)
}

func (a *AWS) assumeRole(w http.ResponseWriter, request *http.Request) {
	role := request.FormValue("RoleArn")
	if _, ok := a.admit(w, request, "sts:"+request.FormValue("Action"), role); !ok {
		return
	}
	keys := credentialsFor(role)
	fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>`+
		`<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
		keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
}
