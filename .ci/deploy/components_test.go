package deploy

import (
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// component returns an object of the base once a component is added to it.
func component[T any](t *testing.T, name, kind, objectName string) (object T) {
	t.Helper()
	dir := filepath.Join(copyManifests(t), "overlay")
	write(t, filepath.Join(dir, "kustomization.yaml"), "resources: [../base]\ncomponents: [../components/"+name+"]\n")
	for document := range strings.SplitSeq(render(t, dir), "\n---\n") {
		head := decode[struct {
			Kind     string
			Metadata metadata
		}](t, document)
		if head.Kind == kind && head.Metadata.Name == objectName {
			return decode[T](t, document)
		}
	}
	t.Fatalf("with the component %s there is no %s named %s", name, kind, objectName)
	return object
}

type scaledObject struct {
	Spec struct {
		Target   struct{ Name string } `yaml:"scaleTargetRef"`
		Triggers [1]struct{ Metadata struct{ Query string } }
	}
}

func scaler(t *testing.T) scaledObject {
	return component[scaledObject](t, "autoscaling", "ScaledObject", "jetjoin-worker")
}

func TestAutoscalerOwnsReplicas(t *testing.T) {
	deployment := component[struct{ Spec struct{ Replicas *int } }](t, "autoscaling", "Deployment", scaler(t).Spec.Target.Name)
	if deployment.Spec.Replicas != nil {
		t.Error("the Deployment sets replicas, so each apply would undo the autoscaler's choice")
	}
}

func wantPodMonitorToScrape(t *testing.T, p pod, c *container) {
	monitor := component[struct {
		Spec struct {
			Selector  labelSelector
			Endpoints [1]struct{ Port, Path string } `yaml:"podMetricsEndpoints"`
		}
	}](t, "pod-monitor", "PodMonitor", "jetjoin-worker").Spec
	if !monitor.Selector.MatchLabels.selects(p) {
		t.Errorf("the PodMonitor does not select %s", p.Metadata.Name)
	}
	endpoint := monitor.Endpoints[0]
	text, err := get(c.local(t, "http://:"+p.port(t, endpoint.Port)+endpoint.Path))
	must(t, err)
	must(t, parseMetrics(text).check(scaler(t).Spec.Triggers[0].Metadata.Query))
}

// alertRules returns the rules as Prometheus reads them.
func alertRules(t *testing.T) string {
	rules, err := yaml.Marshal(component[struct{ Spec any }](t, "alerts", "PrometheusRule", "jetjoin").Spec)
	must(t, err)
	return string(rules)
}

func TestAlerts(t *testing.T) {
	rules, tests := alertRules(t), shipped(t, ".ci/deploy/testdata/alerts.yaml")
	promtool := func(rules string, args ...string) error {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "rules.yaml"), rules)
		write(t, filepath.Join(dir, "tests.yaml"), tests)
		_, err := try(command(dir, nil, append([]string{"promtool"}, args...)...))
		return err
	}
	check, test := []string{"check", "rules", "--lint-fatal", "rules.yaml"}, []string{"test", "rules", "tests.yaml"}
	must(t, promtool(rules, check...))
	must(t, promtool(rules, test...))
	refused(t, promtool(strings.Replace(rules, "max by", "max bye", 1), check...), "parse error")
	refused(t, promtool(strings.Replace(rules, "> 0.8", "> 0.99", 1), test...), "JetjoinNearMaxWaiting")

	for _, name := range submatches(`alert: (\w+)`, rules) {
		if !strings.Contains(tests, `alertname="`+name+`"`) {
			t.Errorf("no test sees %s fire", name)
		}
	}
}
