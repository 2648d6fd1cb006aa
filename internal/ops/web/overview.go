package web

import (
	"embed"
	"encoding/json"
	"net/http"
	"slices"
	"sync"

	"github.com/jetjoin/jetjoin/internal/ops/survey"
	"github.com/jetjoin/jetjoin/internal/spec"
)

//go:embed overview
var overviewAssets embed.FS

// overview is the page that lists several joins, with a link to each join's own page.
type overview []served

// entry is all that the overview is told of a join.
type entry struct {
	survey.Summary
	// Reads are the joins whose rows it reads.
	Reads []string `json:"reads,omitempty"`
	// Failed says that this worker cannot run the join. Other workers may be able to.
	Failed bool `json:"failed,omitempty"`
}

func (o overview) register(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, overviewAssets, "overview/index.html")
	})
	mux.Handle("GET /overview/{file}", http.FileServerFS(overviewAssets))
	mux.Handle("GET /assets/{file}", http.FileServerFS(assets))
	mux.HandleFunc("GET /joins.json", o.serveEntries)
}

func (o overview) serveEntries(w http.ResponseWriter, _ *http.Request) {
	entries := make([]entry, len(o))
	var readings sync.WaitGroup
	for i, join := range o {
		readings.Go(func() {
			report, err := join.state.read()
			reading := survey.Reading{Join: join.Spec.Name, Report: report, Err: err}
			entries[i] = entry{reading.Summary(), joinsReadBy(join.Spec), join.state.failure() != nil}
		})
	}
	readings.Wait()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(entries) // it fails only if the browser has gone
}

func joinsReadBy(join *spec.Spec) (names []string) {
	for _, input := range spec.Inputs(join) {
		if name := input.From.Join; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
