package joinfile

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// draft is settings that are being read and checked.
type draft struct{ *spec.Spec }

func defaults() *spec.Spec {
	return &spec.Spec{
		Match:      spec.MatchOne,
		Timeout:    DefaultTimeout,
		Retries:    2,
		Duplicates: spec.DuplicatesReject,
		Lateness:   5 * time.Second,
		Idle:       time.Minute,
		Shards:     8,
		Keep:       24 * time.Hour,
		Output:     spec.Output{MaxAge: 7 * spec.Day},
	}
}

func (s draft) setter() setter {
	return mapping(settings{
		"name":    {scalar(&s.Name).matching(joinName.String()), "Letters, digits and -. Subjects and streams are named after it."},
		"sources": {sources(&s.Sources), "The streams of records, by name and in order."},
		"tables":  {tables(&s.Tables), "What rows look up, by name and in order. A table holds the latest record for each key. A file with tables and no sources is a view."},
		"key":     {keyList(&s.Key), "The field or fields to join on. By default, the fields that all sources share. One source with no table needs none. With window, [] makes one group."},
		"window":  {window(&s.Window), "In place of match: one row for each key and span of time. A size such as 1h, or a mapping."},
		"compute": {computed(&s.Compute), "Names with their expressions, in order, for where, select and later entries."},
		"where":   {condition(&s.Where), "An expression. Rows for which it is not true are counted and left out."},
		"select":  {list(&s.Select), "The row's fields: field, source:field or source:*, each with an optional \"as alias\". \"source:* as *\" gives all of that record's fields. By default, every whole record."},
		"match": {oneOf(&s.Match, spec.MatchOne, spec.MatchAll, spec.MatchCollect),
			"What makes a row: one record of each source, all combinations within a window, or a record with the matches that it collects."},
		"timeout": {duration(&s.Timeout, time.Millisecond),
			"How long a record waits. With match: one, set retries too. With all and collect, the default of before and after."},
		"retries": {integer(&s.Retries, 0, maxRetries), "With match: one, how often a timeout naks and waits again."},
		"duplicates": {oneOf(&s.Duplicates, spec.DuplicatesReject, spec.DuplicatesReplace),
			"With match: one, whether to reject a source's second record for a key, or to replace its first."},
		"settle":      {duration(&s.Settle, 0).byDefault(spec.DurationText(spec.DefaultSettle)), "In a view, how long a changed row waits for further changes, so that a burst gives one row."},
		"lateness":    {duration(&s.Lateness, 0), "With time, how far out of order a source's records may be."},
		"idle":        {duration(&s.Idle, time.Millisecond), "With time, the silence after which a source stops holding back the clock."},
		"shards":      {integer(&s.Shards, 1, maxShards), "How many parts the keys are divided into, and so the most workers that can share the join. Once the join exists, only worker apply raises it, by a whole factor."},
		"max_waiting": {size(&s.MaxWaiting, 1), "What one shard may hold of waiting records, in memory and on disk. Past it, new records become dead letters. By default there is no limit."},
		"replicas":    {integer(&s.Replicas, 1, maxReplicas), "The copies of every stream and bucket. By default, a new join gets 3 on a cluster that allows it, and otherwise 1."},
		"max_bytes":   {size(&s.MaxBytes, minMaxBytes), "The limit of every stream. A full one refuses writes and loses nothing."},
		"keep":        {duration(&s.Keep, 0), "How long settled input stays readable."},
		"output": {mapping(settings{
			"max_age": {duration(&s.Output.MaxAge, time.Second), "How long rows and dead letters stay. A row stays longer until it is in subject, and until each durable consumer and each join that reads this one has it."},
			"pack":    {integer(&s.Output.Pack, 1, maxPack), "The most rows in one message, one a line. By default 1, except that with subject the output stream has packs, whose rows are published one a message."},
			"subject": {outputSubject(&s.Output.Subject), "A subject of yours that rows are also published to. {name} stands for a field of the row."},
			"dead":    {outputSubject(&s.Output.Dead), "A subject of yours that dead letters are also published to. It may have {reason} and {source}."},
			"create":  {boolean(&s.Output.Create), "Whether to make a stream for subject, and one for dead, when none holds it."},
		}), "How rows are stored and published."},
		"query": {query(&s.Query), "How other programs can ask what the join holds for a key. By default they cannot."},
	}, "name")
}
