package deploy

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	demoNamespace = "jetjoin-demo"
	workerPods    = 3
	demoPods      = workerPods + 3 + 1 // with the servers and the feeder
)

func TestKubernetes(t *testing.T) {
	c := startCluster(t)
	t.Run("base", func(t *testing.T) { testBase(t, c) })
	t.Run("demo", func(t *testing.T) { testDemo(t, c) })
}

func testBase(t *testing.T, c cluster) {
	const namespace = "base"
	must(t, c.apply(namespace, strings.ReplaceAll(shipped(t, "k8s/demo/namespace.yaml"), demoNamespace, namespace)))
	dir := copyManifests(t)
	manifests := render(t, filepath.Join(dir, "base"))
	must(t, c.apply(namespace, manifests))
	c.awaitPods(t, namespace, workerPods)

	// The new pod never gets ready, so no old one may go.
	write(t, filepath.Join(dir, "base/join.yaml"), shipped(t, "k8s/base/join.yaml")+"keep: 1h\n")
	must(t, c.apply(namespace, render(t, filepath.Join(dir, "base"))))
	c.awaitPods(t, namespace, workerPods+1)

	refused(t, c.apply(namespace, strings.Replace(manifests, "minReadySeconds", "minReadySecs", 1)), "unknown field")
	refused(t, c.apply(namespace, strings.Replace(manifests, "runAsNonRoot: true", "runAsNonRoot: false", 1)), "would violate PodSecurity")
	refused(t, c.apply(namespace, `{apiVersion: v1, kind: Pod, metadata: {name: privileged},
		spec: {containers: [{name: worker, image: "jetjoin:dev", securityContext: {privileged: true}}]}}`), "forbidden: violates PodSecurity")
}

func testDemo(t *testing.T, c cluster) {
	dir := filepath.Join(copyManifests(t), "demo")
	must(t, c.apply(demoNamespace, render(t, dir)))
	pods := c.awaitPods(t, demoNamespace, demoPods)
	wantBudgetsToCover(t, c, pods)

	k := newKubelet(t, c, demoNamespace)
	var containers []*container
	for _, p := range pods {
		containers = append(containers, k.container(t, p))
	}
	f := startFleet(t, containers)
	f.roll(t)

	worker := f.feeder.network["jetjoin-status"]
	workerPod := pods[slices.Index(containers, worker)]
	wantStatusPage(t, worker, workerPod.port(t, "http"))
	wantPodMonitorToScrape(t, workerPod, worker)
	f.wantNothingLost(t)

	delete(f.workers[0].env, "NATS_USER")
	delete(f.workers[0].env, "NATS_PASSWORD")
	_, err := f.ask(t, "status")
	refused(t, err, "authorization violation")

	// The feeder's Job cannot be changed, so an edit must leave it alone.
	write(t, filepath.Join(dir, "join.yaml"), shipped(t, "k8s/demo/join.yaml")+"keep: 1h\n")
	must(t, c.apply(demoNamespace, render(t, dir)))
}

func wantBudgetsToCover(t *testing.T, c cluster, pods []pod) {
	budgets := list[struct {
		Spec struct{ Selector labelSelector }
	}](t, c, demoNamespace, "poddisruptionbudgets")
	for _, p := range pods {
		got, want := 0, 1
		if p.Spec.Containers[0].Command[0] == "feeder" {
			want = 0
		}
		for _, budget := range budgets {
			if budget.Spec.Selector.MatchLabels.selects(p) {
				got++
			}
		}
		if got != want {
			t.Errorf("%d disruption budgets select %s, want %d", got, p.Metadata.Name, want)
		}
	}
}

type labelSelector struct {
	MatchLabels labels `yaml:"matchLabels"`
}

// TestJoinFilesFit holds the join files to the numbers that other manifests
// derive from them.
func TestJoinFilesFit(t *testing.T) {
	number := func(file, pattern string) float64 {
		n, err := strconv.ParseFloat(submatch(t, pattern, shipped(t, file)), 64)
		must(t, err)
		return n
	}
	mostWorkers := number("k8s/components/autoscaling/scaled-object.yaml", `maxReplicaCount: (\d+)`)
	for _, file := range []string{"k8s/base/join.yaml", "k8s/demo/join.yaml"} {
		output(t, command(checkout, nil, program(t, ourImage, "worker"), "check", "--config", file))
		if shards := number(file, `shards: (\d+)`); shards != mostWorkers {
			t.Errorf("%s has %v shards, and the autoscaler goes up to %v workers", file, shards, mostWorkers)
		}
	}
}

// copyManifests returns a copy of k8s/ to edit.
func copyManifests(t *testing.T) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(checkout, "k8s"))))
	return dir
}

func render(t *testing.T, dir string) string {
	t.Helper()
	return output(t, command("", nil, "kubectl", "kustomize", dir))
}
