package store_test

import (
	"fmt"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// operator signs accounts, which is the only way to give them tiers.
type operator struct {
	t        *testing.T
	key      nkeys.KeyPair
	accounts string
}

func (o *operator) newKey(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
	pair, err := create()
	testkit.Must(o.t, err)
	public, err := pair.PublicKey()
	testkit.Must(o.t, err)
	return pair, public
}

func (o *operator) sign(claims jwt.Claims, by nkeys.KeyPair) string {
	token, err := claims.Encode(by)
	testkit.Must(o.t, err)
	return token
}

// add returns a new account and the login of a user in it.
func (o *operator) add(all jwt.JetStreamLimits, tiers jwt.JetStreamTieredLimits) (name string, login nats.Option) {
	account, name := o.newKey(nkeys.CreateAccount)
	claims := jwt.NewAccountClaims(name)
	claims.Limits.JetStreamLimits, claims.Limits.JetStreamTieredLimits = all, tiers
	o.accounts += fmt.Sprintf("%s: %q\n", name, o.sign(claims, o.key))
	user, public := o.newKey(nkeys.CreateUser)
	seed, err := user.Seed()
	testkit.Must(o.t, err)
	return name, nats.UserJWTAndSeed(o.sign(jwt.NewUserClaims(public), account), string(seed))
}

func TestAnyServerCountsReplicasAndTiers(t *testing.T) {
	t.Parallel()
	o, none := &operator{t: t}, jwt.JetStreamLimits{}
	var public string
	o.key, public = o.newKey(nkeys.CreateOperator)
	system, _ := o.add(none, nil)
	_, unlimited := o.add(jwt.JetStreamLimits{DiskStorage: -1}, nil)
	_, flat := o.add(jwt.JetStreamLimits{DiskStorage: 80_000_000}, nil)
	_, both := o.add(none, jwt.JetStreamTieredLimits{"R1": {DiskStorage: -1, Streams: 4}, "R3": {DiskStorage: 20_000_000}})
	_, onlyThree := o.add(none, jwt.JetStreamTieredLimits{"R3": {DiskStorage: 41_008_000, MaxBytesRequired: true}})
	node := testkit.StartCluster(t, fmt.Sprintf(
		"jetstream {store_dir: $STORE, max_file_store: 500M}\noperator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {\n%s}",
		o.sign(jwt.NewOperatorClaims(public), o.key), system, o.accounts), "")[0]
	testkit.AwaitPeers(t, node.Connect(t, "", unlimited))

	const three = limited + "replicas: 3"
	for _, c := range []struct {
		login nats.Option
		file  string
		says  []string
	}{
		{unlimited, pair + "max_bytes: 600MB\nreplicas: 3", []string{"max_file_store", "needs 5.4 GB, or 1.8 GB for each of 3 replicas"}},
		{flat, three, []string{"the account allows 80 MB", "needs 90 MB, or 30 MB for each of 3 replicas"}},
		{both, three, []string{"tier R3 of the account allows 20 MB", "needs 30 MB,"}},
		{both, limited + "replicas: 1", []string{"tier R1 of the account allows 4 streams", "needs 5"}},
		{onlyThree, limited + "replicas: 1", []string{"no tier for replicas: 1, only R3"}},
		{onlyThree, pair, []string{"tier R3 of the account has max_bytes_required"}},
	} {
		js := node.Connect(t, "", c.login)
		refused(t, js, c.file, c.says...)
		hasStreams(t, js)
	}
	// A file without replicas gets one where the account has no room for three.
	hasReplicas(t, open(t, node.Connect(t, "", flat), limited, provision.Create), 1)

	// It fits to the byte, and has no tier for a consumer of one replica.
	scansTicks(t, open(t, node.Connect(t, "", onlyThree), limited, provision.Update).Shard(0))
}
