package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/roster"
	"github.com/jetjoin/jetjoin/internal/term"
)

// These are the diagnoses of a join that works, but not as it should.

func missedMessages(r *facts, found *findings) {
	for _, a := range r.activity {
		if a.Recent.Missed > 0 {
			found.add("they are lost: raise the stream's limits above the longest outage",
				"%s: its stream has lately deleted %s of its messages before the router read them", a, term.Count(a.Recent.Missed))
		}
	}
}

func maybeMissedMessages(r *facts, found *findings) {
	for _, a := range r.activity {
		if a.Recent.Unsure > 0 && a.IsBucket {
			found.add("raise the TTL above the longest outage",
				"%s: its bucket has lately lost %s unread, which may have been values whose TTL ran out", a, term.CountOf(a.Recent.Unsure, "change"))
		} else if a.Recent.Unsure > 0 {
			found.add("raise the stream's limits, or give the source a stream of its own",
				"%s: its stream has lately deleted %s unread, which may have been its own", a, term.CountOf(a.Recent.Unsure, "message"))
		}
	}
}

func overflow(r *facts, found *findings) {
	for _, a := range r.activity {
		if a.Recent.Overflow > 0 {
			found.add("raise max_waiting or shorten the wait, then feed them again with worker retry",
				"%s: %s lately overflowed from a shard at max_waiting", a, term.CountOf(a.Recent.Overflow, "record"))
		}
		if a.Losses.OverflowRows > 0 {
			found.add("raise max_waiting or shorten the table's wait, then feed them again with worker retry",
				"%s: %s that waited for a table lately overflowed from a shard at max_waiting", a, term.CountOf(a.Losses.OverflowRows, "row"))
		}
	}
}

func lateRecords(r *facts, found *findings) {
	const remedy = "raise lateness above the delay of its records, or idle if it pauses"
	afterwards := "; then feed them again with worker retry"
	if r.Windows != nil {
		afterwards = "; their windows' rows lack them, and worker replay can compute those rows again"
	}
	for _, a := range r.activity {
		if a.Losses.TooLate > 0 {
			found.add(remedy+"; the rows that were made stay as they are",
				"%s: %s lately arrived after a partner had stopped waiting, so rows are incomplete or missing", a, term.CountOf(a.Losses.TooLate, "record"))
		} else if a.Losses.Late > 0 {
			found.add(remedy+afterwards,
				"%s: records that arrived behind the clock have lately given %s", a, term.CountOf(a.Losses.Late, "late dead letter"))
		}
	}
}

func dedupeForgetting(r *facts, found *findings) {
	var forgotten uint64
	for _, s := range r.Shards {
		forgotten += lapses(&s, r).Forgotten
	}
	if forgotten > 0 {
		found.add("raise max_waiting, or shorten dedupe's within",
			"dedupe has lately forgotten %s early in a shard at max_waiting, so a repeat may have passed", term.CountOf(forgotten, "record"))
	}
}

func backlogGrowing(r *facts, found *findings) {
	if slices.ContainsFunc(r.Tables, isLoading) || r.Blocked != "" {
		return // the records are meant to wait, or more workers would not help
	}
	span := spec.DurationText(roster.GrowthSpan)
	if shards := r.shardsWhere(func(s *status.Shard) bool { return s.Growing && s.Stopped == "" && s.Trouble == "" && !hasFullTable(s) }); len(shards) > 0 {
		found.add("add workers, up to one a shard; on one shard alone, look for a hot key with worker tail",
			"the backlog of %s has not shrunk for %s", shards, span)
	}
	if r.Router != nil && r.Router.Growing && !slices.ContainsFunc(r.Problems, holdsRowsBack) {
		found.add("more workers do not help the router: give its worker more CPU and fewer shards, or pack records",
			"the router's backlog has not shrunk for %s", span)
	}
}

func sourceLagging(r *facts, found *findings) {
	for _, s := range r.RoutedSources() {
		if s.Lagging != "" {
			found.add("check the link between the two streams", "source %s: stream %s %s", s.Name, s.Stream, s.Lagging)
		}
	}
}

func differentFiles(r *facts, found *findings) {
	byFile := map[string][]string{}
	for _, m := range r.Members {
		if m.File != "" && !m.Leaving {
			byFile[m.File] = append(byFile[m.File], m.ID)
		}
	}
	if len(byFile) < 2 {
		return
	}
	var groups []string
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		const mostNamed = 3
		ids := byFile[file]
		if len(ids) > mostNamed {
			ids = append(ids[:mostNamed], fmt.Sprintf("%d more", len(ids)-mostNamed))
		}
		groups = append(groups, file+" on "+english.WordSeries(ids, "and"))
	}
	found.add("finish the rollout, or stop the workers with the wrong file; worker plan -c FILE shows how one differs",
		"the workers have different files, so a shard's settings depend on its owner: %s", strings.Join(groups, "; "))
}

func streamRewound(r *facts, found *findings) {
	for _, s := range r.RoutedSources() {
		if !s.Rewound.IsZero() && r.isRecent(s.Rewound) {
			found.add("the join goes on by itself; publish again only what the stream has lost and the join had not read",
				"%s is read from stream %s, which was found at %s to have been restored, made anew or cut short", s.Name, s.Stream, s.Rewound.Format(time.RFC3339))
		}
	}
}
