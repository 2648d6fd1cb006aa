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
	Match spec.Match `json:"match"`
	// Lookup says that the join has one source, so no record waits for a partner.
	Lookup     bool  `json:"lookup"`
	MaxWaiting int64 `json:"max_waiting"`
	// Buckets has one more entry than Bounds, for the waits past the last.
	Buckets []uint64 `json:"buckets"`
	Bounds  []span   `json:"bounds"`
	Limits  []limit  `json:"limits"`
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
	join  *spec.Spec
	state *cache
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
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	v := view{Report: report, Match: p.join.Match, Lookup: len(p.join.Sources) == 1, MaxWaiting: p.join.WaitingLimit(), Buckets: report.Waits[:], Limits: limits(p.join)}
	for _, bound := range mark.WaitBounds {
		v.Bounds = append(v.Bounds, spanOf(bound))
	}
	w.Header().Set("Content-Type", "application/json")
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
