package web

import (
	"embed"
	"encoding/json"
	"net/http"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
)

//go:embed assets
var assets embed.FS

// policy lets the page load only its own files. Trusted Types makes the browser
// refuse to parse a string as HTML, so a worker's ID can only ever be text.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// view is all that the page is told.
type view struct {
	*status.Report
	Form  spec.Form  `json:"form"`
	Match spec.Match `json:"match"`
	// Partners says that records wait for one another, which takes a match of several sources.
	Partners bool `json:"partners"`
	// Neighbours are the other joins that have a page beside this one.
	Neighbours []string `json:"neighbours,omitempty"`
	// MaxWaiting is zero unless the join file sets it.
	MaxWaiting int64 `json:"max_waiting"`
	// Buckets has one more entry than Bounds, for the waits past the last.
	Buckets []uint64 `json:"buckets"`
	Bounds  []span   `json:"bounds"`
	Limits  []limit  `json:"limits"`
}

// noView is what the page is told when the join's state cannot be read.
type noView struct {
	Join  string `json:"join"`
	Error string `json:"error"`
	// Failed says that this worker cannot run the join.
	Failed     bool     `json:"failed,omitempty"`
	Neighbours []string `json:"neighbours,omitempty"`
}

// span is a duration to compute with, and as a join file would write it.
type span struct {
	Seconds float64 `json:"seconds"`
	Text    string  `json:"text"`
}

// limit is a setting that the page compares the waits with.
type limit struct {
	Name string `json:"name"`
	span
}

// page serves the status page and the state that it polls.
type page struct {
	state      *cache
	neighbours []string
}

// The page's links are relative, so it also works behind a proxy's path prefix.
func (p page) register(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/index.html")
	})
	mux.Handle("GET /assets/{file}", http.FileServerFS(assets))
	mux.HandleFunc("GET /status.json", p.serveView)
}

func (p page) serveView(w http.ResponseWriter, _ *http.Request) {
	report, err := p.state.read()
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		_ = json.NewEncoder(w).Encode(noView{p.state.join.Spec.Name, err.Error(), p.state.failure() != nil, p.neighbours})
		return
	}
	join := report.Settings // those in force, which during a rollout are not this worker's
	v := view{Report: report, Form: spec.FormOf(join), Match: join.Match, Neighbours: p.neighbours, MaxWaiting: join.MaxWaiting, Buckets: report.Waits[:]}
	if v.Partners = v.Form == spec.FormMatch && len(join.Sources) > 1; v.Partners {
		v.Limits = limits(join)
	}
	for _, bound := range mark.WaitBounds {
		v.Bounds = append(v.Bounds, spanOf(bound))
	}
	_ = json.NewEncoder(w).Encode(v) // it fails only if the browser has gone
}

// limits returns the settings that cut waits short, the shortest first.
func limits(join *spec.Spec) []limit {
	if join.Match != spec.MatchOne {
		return []limit{{"window", spanOf(spec.WholeWait(join))}}
	}
	timeout := limit{"timeout", spanOf(join.Timeout)}
	if join.Retries == 0 {
		return []limit{timeout}
	}
	return []limit{timeout, {"whole wait", spanOf(join.Wait(0))}}
}

func spanOf(d time.Duration) span { return span{d.Seconds(), spec.DurationText(d)} }

// guard adds the headers that every answer carries.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
