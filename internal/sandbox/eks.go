package sandbox

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// pageSize is tiny, so that every List call has to follow its tokens.
const pageSize = 2

type object = map[string]any

// Cluster is what the EKS API says.
type Cluster struct {
	// Status is empty for a cluster that does not exist.
	Status, Mode string
	Endpoint     string
	CA           []byte
	PrivateOnly  bool
	// Creators sign in with these groups whatever aws-auth says, as a cluster's creator does.
	Creators        map[string][]string
	Nodegroups      map[string]Nodegroup
	FargateProfiles map[string]string // name to pod execution role
	AccessEntries   map[string]AccessEntry
	// Denied is an action that IAM refuses.
	Denied string
}

// Nodegroup is a managed node group.
type Nodegroup struct{ Role, AMIType string }

// AccessEntry is stored under its principal's ARN.
type AccessEntry struct {
	Type, Username string
	Groups         []string
}

// Call is one request to AWS, in IAM's terms.
type Call struct{ Caller, Action, Resource, SessionName string }

// AWS serves the EKS API and AssumeRole.
type AWS struct {
	name, account, url string

	mutex   sync.Mutex
	cluster Cluster
	calls   []Call
}

func (a *AWS) reset(c Cluster) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	c.Nodegroups, c.FargateProfiles, c.AccessEntries = map[string]Nodegroup{}, map[string]string{}, map[string]AccessEntry{}
	a.cluster, a.calls = c, nil
}

// Change edits the cluster.
func (a *AWS) Change(edit func(*Cluster)) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	c := a.cluster // readers may still hold the old maps
	c.Creators, c.Nodegroups = maps.Clone(c.Creators), maps.Clone(c.Nodegroups)
	c.FargateProfiles, c.AccessEntries = maps.Clone(c.FargateProfiles), maps.Clone(c.AccessEntries)
	edit(&c)
	a.cluster = c
}

func (a *AWS) current() Cluster {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.cluster
}

// TakeCalls returns the calls since it was last asked.
func (a *AWS) TakeCalls() []Call {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	calls := a.calls
	a.calls = nil
	return calls
}

func (a *AWS) admit(w http.ResponseWriter, request *http.Request, action, resource string) (Cluster, bool) {
	call := Call{principalOf(request.Header.Get("X-Amz-Security-Token")), action, resource, request.FormValue("RoleSessionName")}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.calls = append(a.calls, call); action == a.cluster.Denied {
		awsError(w, http.StatusForbidden, "AccessDeniedException", call.Caller+" is not authorized to perform: "+action)
		return Cluster{}, false
	}
	return a.cluster, true
}

func awsError(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("X-Amzn-Errortype", code)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"message": message})
}

func (a *AWS) arn(request *http.Request, resource string) string {
	_, scope, _ := strings.Cut(request.Header.Get("Authorization"), "Credential=")
	region := append(strings.Split(scope, "/"), "", "")[2]
	return fmt.Sprintf("arn:aws:eks:%s:%s:%s", region, a.account, resource)
}

func (a *AWS) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{$}", a.assumeRole)
	// reply returns nil for something that does not exist.
	route := func(path, action, kind string, reply func(Cluster, *http.Request) object) {
		mux.HandleFunc("GET /clusters/{cluster}"+path, func(w http.ResponseWriter, r *http.Request) {
			resource := strings.TrimSuffix(kind+"/"+r.PathValue("cluster")+"/"+r.PathValue("name"), "/")
			c, ok := a.admit(w, r, "eks:"+action, a.arn(r, resource))
			switch body := reply(c, r); {
			case !ok:
			case c.Status == "" || r.PathValue("cluster") != a.name || body == nil:
				awsError(w, http.StatusNotFound, "ResourceNotFoundException", "not found: "+resource)
			case strings.Contains(action, "AccessEntr") && c.Mode == "CONFIG_MAP":
				awsError(w, http.StatusBadRequest, "InvalidRequestException", "the authentication mode has no access entries")
			default:
				_ = json.NewEncoder(w).Encode(body)
			}
		})
	}
	route("", "DescribeCluster", "cluster", a.describeCluster)
	route("/node-groups", "ListNodegroups", "cluster", func(c Cluster, r *http.Request) object { return page(r, "nodegroups", c.Nodegroups) })
	route("/fargate-profiles", "ListFargateProfiles", "cluster", func(c Cluster, r *http.Request) object {
		return page(r, "fargateProfileNames", c.FargateProfiles)
	})
	route("/access-entries", "ListAccessEntries", "cluster", func(c Cluster, r *http.Request) object { return page(r, "accessEntries", c.AccessEntries) })
	route("/node-groups/{name}", "DescribeNodegroup", "nodegroup", func(c Cluster, r *http.Request) object {
		group, found := c.Nodegroups[r.PathValue("name")]
		return ifFound(found, object{"nodegroup": object{"nodeRole": group.Role, "amiType": group.AMIType, "status": "ACTIVE"}})
	})
	route("/fargate-profiles/{name}", "DescribeFargateProfile", "fargateprofile", func(c Cluster, r *http.Request) object {
		role, found := c.FargateProfiles[r.PathValue("name")]
		return ifFound(found, object{"fargateProfile": object{"podExecutionRoleArn": role, "status": "ACTIVE"}})
	})
	route("/access-entries/{name}", "DescribeAccessEntry", "access-entry", func(c Cluster, r *http.Request) object {
		entry, found := c.AccessEntries[r.PathValue("name")]
		return ifFound(found, object{"accessEntry": object{"type": entry.Type, "username": entry.Username, "kubernetesGroups": entry.Groups}})
	})
	return mux
}

func (a *AWS) describeCluster(c Cluster, r *http.Request) object {
	described := object{
		"name": a.name, "arn": a.arn(r, "cluster/"+a.name), "status": c.Status, "accessConfig": object{"authenticationMode": c.Mode},
		"resourcesVpcConfig": object{
			"endpointPublicAccess": !c.PrivateOnly, "endpointPrivateAccess": true, "vpcId": "vpc-0a1b2c", "clusterSecurityGroupId": "sg-0a1b2c",
		},
	}
	if c.Status != "CREATING" {
		described["endpoint"], described["certificateAuthority"] = c.Endpoint, object{"data": c.CA}
	}
	return object{"cluster": described}
}

func ifFound(found bool, body object) object {
	if !found {
		return nil
	}
	return body
}

func page[V any](r *http.Request, field string, items map[string]V) object {
	names := slices.Sorted(maps.Keys(items))
	start, _ := strconv.Atoi(r.FormValue("nextToken"))
	end := min(start+pageSize, len(names))
	body := object{field: names[min(start, end):end]}
	if end < len(names) {
		body["nextToken"] = strconv.Itoa(end)
	}
	return body
}
