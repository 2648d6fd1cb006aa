package deploy

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// cluster is a Kubernetes control plane on loopback. Its controllers create
// pods, which stay pending because it has no node.
type cluster struct{ dir string }

func startCluster(t *testing.T) cluster {
	c, token := cluster{t.TempDir()}, rand.Text()
	etcd, peer, api := "http://"+freeAddress(), "http://"+freeAddress(), freeAddress()
	host, port, _ := strings.Cut(api, ":")

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	write(t, filepath.Join(c.dir, "key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	write(t, filepath.Join(c.dir, "tokens.csv"), token+",admin,admin,system:masters\n")
	write(t, filepath.Join(c.dir, "kubeconfig"), fmt.Sprintf(`
clusters: [{name: local, cluster: {server: "https://%s", certificate-authority: apiserver.crt}}]
users: [{name: admin, user: {token: %q}}]
contexts: [{name: local, context: {cluster: local, user: admin}}]
current-context: local
`, api, token))

	start(t, "etcd", command(c.dir, nil, "etcd", "--data-dir=etcd",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
	)).await(t, func() error {
		_, err := get(etcd + "/health")
		return err
	})
	start(t, "kube-apiserver", command(c.dir, nil, "kube-apiserver", "--etcd-servers="+etcd,
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--cert-dir=.", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=local", "--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem",
		// So that it is pod security that refuses a privileged pod.
		"--allow-privileged",
	)).await(t, func() error {
		_, err := c.kubectl("", "get", "--raw=/readyz")
		return err
	})
	start(t, "kube-controller-manager", command(c.dir, nil, "kube-controller-manager", "--kubeconfig=kubeconfig",
		"--secure-port=0", "--leader-elect=false", "--controllers=serviceaccount,deployment,replicaset,statefulset,job"))
	return c
}

func (c cluster) kubectl(stdin string, args ...string) (string, error) {
	cmd := command(c.dir, []string{"KUBECONFIG=kubeconfig", "KUBECACHEDIR=cache"}, append([]string{"kubectl"}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return try(cmd)
}

// apply fails on warnings too: pod security refuses only pods, and merely warns
// of a workload whose pods it will refuse.
func (c cluster) apply(namespace, manifests string) error {
	_, err := c.kubectl(manifests, "apply", "--namespace", namespace, "--validate=strict", "--warnings-as-errors", "--filename=-")
	return err
}

// list returns a namespace's objects of one kind.
func list[T any](t *testing.T, c cluster, namespace, kind string) []T {
	t.Helper()
	text, err := c.kubectl("", "get", kind, "--namespace", namespace, "--output=json")
	must(t, err)
	return decode[struct{ Items []T }](t, text).Items
}

func (c cluster) awaitPods(t *testing.T, namespace string, count int) (pods []pod) {
	t.Helper()
	eventually(t, "the pods of "+namespace, func() error {
		if pods = list[pod](t, c, namespace, "pods"); len(pods) != count {
			return fmt.Errorf("there are %d, want %d", len(pods), count)
		}
		return nil
	})
	return pods
}
