package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

// way is how the programs reach JetStream.
type way struct {
	// context is their NATS context. Its user may do anything.
	context map[string]string
	// js goes the same way, and home straight to the account that has the streams.
	js, home jetstream.JetStream
	// least says that the users worker and feeder have the documented permissions.
	least    bool
	replicas int
}

const withJetStream = "jetstream {store_dir: $STORE, domain: hub}\n"

// leastUsers returns the config of an admin, a worker and a feeder. The last two have the
// documented permissions, with replacements made in them.
func leastUsers(t *testing.T, replacements *strings.Replacer, forWorker ...string) string {
	t.Helper()
	list := func(subjects []string) string { return `["` + strings.Join(subjects, `", "`) + `"]` }
	users := []string{fmt.Sprintf("{user: admin, password: %q}", secret)}
	for name, headings := range map[string][]string{"worker": append(forWorker, "Worker"), "feeder": {"Feeder"}} {
		permissions := documented(t, name, append(headings, "With from", "Without --no-create")...).Permissions
		if name == "feeder" {
			permissions.Publish.Allow = append(permissions.Publish.Allow, "hr.>")
		}
		for i, subject := range permissions.Publish.Allow {
			permissions.Publish.Allow[i] = replacements.Replace(subject)
		}
		users = append(users, fmt.Sprintf("{user: %s, password: %q, permissions: {publish: %s, subscribe: %s}}", name, secret,
			list(permissions.Publish.Allow), list(permissions.Subscribe.Allow)))
	}
	return "no_auth_user: admin\nauthorization {users: [\n" + strings.Join(users, "\n") + "\n]}\n"
}

// forServer returns the headings of the permissions that the server under test adds.
func forServer(t *testing.T) []string {
	t.Helper()
	if strings.HasPrefix(testkit.Start(t, withJetStream).Connect(t, "").Conn().ConnectedServerVersion(), "2.12.") {
		return []string{"On nats-server 2.12"}
	}
	return nil
}

func oneServer(t *testing.T, limits string) way {
	node := testkit.Start(t, withJetStream+limits+leastUsers(t, strings.NewReplacer(), forServer(t)...))
	js := node.Connect(t, "")
	return way{map[string]string{"url": node.Address}, js, js, true, 1}
}

func threeServers(t *testing.T, limits string) way {
	node := testkit.StartCluster(t, withJetStream+limits+leastUsers(t, strings.NewReplacer(), forServer(t)...), "")[0]
	js := node.Connect(t, "")
	testkit.AwaitPeers(t, js)
	return way{map[string]string{"url": node.Address, "jetstream_domain": "hub"}, js, js, true, 3}
}

func hubAndLeaf(t *testing.T, hubConfig, leafConfig string) (hub, leaf testkit.Node) {
	link := testkit.FreeAddress(t)
	hub = testkit.Start(t, fmt.Sprintf("leafnodes {listen: %q}\n%s", link, hubConfig))
	return hub, testkit.Start(t, fmt.Sprintf("leafnodes {remotes: [{url: \"nats://%s\"}]}\n%s", link, leafConfig))
}

func leafWithDomain(t *testing.T, limits string) way {
	users := leastUsers(t, strings.NewReplacer("$JS.API", "$JS.hub.API", "$KV", "$JS.hub.API.$KV"), "Through a leaf node")
	hub, leaf := hubAndLeaf(t, withJetStream+limits, "jetstream {store_dir: $STORE, domain: edge}\n"+limits+users)
	return way{map[string]string{"url": leaf.Address, "jetstream_domain": "hub"}, leaf.Connect(t, "$JS.hub.API"), hub.Connect(t, ""), true, 1}
}

// leafWithNothing has no JetStream and no domain, so nothing tells a client that it is a leaf.
func leafWithNothing(t *testing.T, limits string) way {
	limits += "default_js_domain {\"$G\": \"\"}\n"
	hub, leaf := hubAndLeaf(t, "jetstream {store_dir: $STORE}\n"+limits, limits+leastUsers(t, strings.NewReplacer(), "Through a leaf node"))
	return way{map[string]string{"url": leaf.Address}, leaf.Connect(t, ""), hub.Connect(t, ""), true, 1}
}

// imported has the documented accounts, and the sources' subjects as one more service.
func imported(t *testing.T, limits string) way {
	accounts := regexp.MustCompile("```\n(accounts {[^`]+)```").FindStringSubmatch(readFile(t, "../../docs/security.md"))[1]
	accounts = strings.NewReplacer("$PASSWORD", secret,
		"exports: [", `exports: [{service: "hr.>"}`, "imports: [", `imports: [{service: {account: STORE, subject: "hr.>"}}`).Replace(accounts)
	node := testkit.Start(t, withJetStream+limits+accounts)
	return way{
		map[string]string{"url": node.Address, "user": "app", "password": secret, "jetstream_api_prefix": "JS.STORE.API"},
		node.Connect(t, "JS.STORE.API", nats.UserInfo("app", secret)), node.Connect(t, "", nats.UserInfo("store", secret)), false, 1,
	}
}
