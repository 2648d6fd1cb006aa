package forward

import (
	"bytes"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

const keyHeader = names.KeyHeader

// sourceHeader marks a message that a stream has copied from another stream. Such a message proves
// nothing, since a different join of the same name may have sent it.
const sourceHeader = "Nats-Stream-Source"

// copiedHeaders are the headers that go with a row to the target. The row's other headers are for
// jetjoin or for the output stream.
var copiedHeaders = []string{keyHeader, names.RemovedHeader, row.TraceHeader, shardlog.ContentType}

// outgoing is one message for the target. It holds one row, a removal, or a pack: several rows, one a line.
type outgoing struct {
	forwarding.Label
	rows   uint64
	inTurn bool   // ordered with all its shard's messages: its pack does not give its keys, or the join has no key
	cohort string // of a pack that goes whole, if it has one
	// follows has the shard's ancestors, if their rows of its keys may be in the same batch.
	follows []int
	// places, fingerprints and revisions each have an element for each row, or are nil. If fingerprints or
	// revisions is set, so is places.
	places       []row.Place
	fingerprints []forwarding.Fingerprint
	revisions    []forwarding.Revision

	msg *nats.Msg
	// unsendable is the reason why no subject could be made for the message, or nil.
	unsendable error
	// tooLarge is set on a removal that stands for a view's row, and says why the target refused the row.
	tooLarge error
}

// outgoingOf returns what is to be sent for a message with rows.
func (a *attempt) outgoingOf(e *shardlog.Entry, shard int) []*outgoing {
	header := nats.Header(e.Header)
	whole := &outgoing{rows: output.Lines(e.Data), cohort: header.Get(forwarding.CohortHeader), msg: &nats.Msg{Header: nats.Header{}, Data: e.Data}}
	_, packed := header[shardlog.ContentType]
	whole.inTurn = packed
	whole.Began, whole.Shard, whole.Seq, whole.Stamp = a.progress.Began, shard, e.Seq, e.Stamp.UnixNano()
	whole.Order = forwarding.ParseOrder(header.Get(forwarding.OrderHeader))
	revisions := forwarding.ReadRevisions(header.Get(forwarding.RevisionsHeader))
	if prints := forwarding.ReadFingerprints(header.Get(forwarding.FingerprintsHeader)); prints != nil || revisions != nil || a.Template.Bucket() != "" {
		if places := row.Read(header); uint64(len(places)) == whole.rows {
			whole.places = places
		}
		if len(prints) == len(whole.places) && e.Seq > a.progress.PlainUpTo && slices.ContainsFunc(prints, forwarding.Fingerprint.Known) {
			whole.fingerprints = prints
		}
		if len(revisions) == len(whole.places) {
			whole.revisions = revisions
		}
	}
	messages := []*outgoing{whole}
	// Any other pack was made before output.subject had fields, if it has them now.
	if own, singly := row.ReadOwnHeaders(header, int(whole.rows)); singly || packed && len(a.Template.Fields()) > 0 {
		whole.inTurn = !singly
		messages = whole.unpack(own, row.ReadNotes(header, forwarding.OrderHeader, int(whole.rows)))
	} else {
		for _, name := range copiedHeaders {
			if values, has := header[name]; has {
				whole.msg.Header[name] = values
			}
		}
	}
	follows, keyless := a.mustFollow(shard), a.Lane.Route == forwarding.Rows && !a.forwardsView() && spec.Keyless(a.Spec)
	for _, o := range messages {
		o.follows = follows
		o.msg.Subject, o.unsendable = a.subjectOf(o.msg, e.Subject)
		if a.label(o); keyless {
			o.inTurn, o.cohort = true, ""
		}
	}
	return messages
}

// unpack returns a message for each row of a pack. orders has the rows' notes in [forwarding.OrderHeader], or is nil.
func (o *outgoing) unpack(own row.OwnHeaders, orders []string) []*outgoing {
	rows := make([]*outgoing, 0, o.rows)
	for line := range bytes.Lines(o.msg.Data) {
		i := len(rows)
		one := &outgoing{Label: o.Label, rows: 1, inTurn: o.inTurn, msg: &nats.Msg{Header: nats.Header{}, Data: bytes.TrimSuffix(line, []byte("\n"))}}
		if own.Set(one.msg.Header, i); orders != nil {
			one.Order = forwarding.ParseOrder(orders[i])
		}
		if one.Line = i + 1; o.places != nil {
			one.places = o.places[i : i+1]
		}
		if o.fingerprints != nil && o.fingerprints[i].Known() {
			one.fingerprints = o.fingerprints[i : i+1]
		}
		if o.revisions != nil {
			one.revisions = o.revisions[i : i+1]
		}
		rows = append(rows, one)
	}
	return rows
}

// label gives a message the headers by which it is known in the target.
func (a *attempt) label(o *outgoing) {
	if o.places != nil {
		last := o.places[len(o.places)-1]
		o.Due, o.Number = last.Time.UnixNano(), last.Number
	}
	header := o.msg.Header
	byFingerprint := o.fingerprints != nil && !slices.Contains(o.fingerprints, forwarding.Fingerprint{})
	if byFingerprint {
		header.Set(nats.MsgIdHdr, forwarding.MessageID(a.sender(), o.Began, o.fingerprints))
	} else {
		header.Set(nats.MsgIdHdr, o.Text(a.sender()))
	}
	header.Set(forwarding.LabelHeader, o.Encode(byFingerprint))
	if len(o.fingerprints) > 1 {
		header.Set(forwarding.FingerprintsHeader, string(forwarding.AppendFingerprints(nil, o.fingerprints...)))
	}
	if o.revisions != nil {
		header.Set(forwarding.RevisionsHeader, string(forwarding.AppendRevisions(nil, o.revisions...)))
	}
	if row.IsRemoval(header, o.msg.Data) {
		a.markRemoval(o.msg)
	}
}

func (c *Config) sender() string { return c.Lane.Sender(c.Spec.Name) }

// leaveOut removes from a pack each row i for which rows[i] is true. At least one row must remain. The pack
// keeps its message ID and its original count of rows.
func (o *outgoing) leaveOut(rows []bool) {
	var data []byte
	for i, line := range slices.Collect(bytes.Lines(o.msg.Data)) {
		if !rows[i] {
			data = append(data, line...)
		}
	}
	o.msg.Data = data
	forwarding.LeaveOut(o.msg.Header, rows)
}

// labelOf returns the label of a message in the target, and whether this join sent the message. If
// the message has no label header, only the label's ID is filled in.
func (c *Config) labelOf(e *shardlog.Entry) (label forwarding.Label, ours bool) {
	header := nats.Header(e.Header)
	if header.Get(sourceHeader) != "" {
		return label, false
	}
	return forwarding.ParseLabel(c.sender(), header.Get(nats.MsgIdHdr), header.Get(forwarding.LabelHeader))
}

// ordering names a set of messages that must reach the target in order, such as the rows of one key.
// A message is sent only when the message before it in each of its orderings is settled.
type ordering struct {
	kind orderingKind
	name string
}

type orderingKind int

const (
	alone orderingKind = iota
	ofKey
	ofBucketKey
)

// orderingsOf returns the orderings that a message is in. It goes by the subject and headers alone,
// so it also works for a message that was read from the target.
func orderingsOf(subject string, header nats.Header) []ordering {
	orderings := append(make([]ordering, 0, 2), ordering{alone, header.Get(nats.MsgIdHdr)})
	if key, has := header[keyHeader]; has && len(key) > 0 {
		orderings[0] = ordering{ofKey, key[0]}
	}
	if _, inBucket := names.BucketKey(subject); inBucket { // a bucket keeps whichever row arrives last
		orderings = append(orderings, ordering{ofBucketKey, subject})
	}
	return orderings
}

// rounds splits messages into groups that are sent one after another, so that no ordering has two
// messages on their way at once. A pack may hold any key of its shard, so it waits for all the
// shard's earlier messages, except for the packs of its own cohort: see [forwarding.CohortHeader].
func rounds(messages []*outgoing) (rounds [][]*outgoing) {
	type shardRounds struct {
		afterAll, afterPack int
		cohort              string // of the last outgoing
	}
	free, shards := make(map[ordering]int, len(messages)), map[int]shardRounds{}
	for _, o := range messages {
		shard, orderings := shards[o.Shard], orderingsOf(o.msg.Subject, o.msg.Header)
		if shard.afterAll == 0 {
			for _, ancestor := range o.follows {
				shard.afterAll = max(shard.afterAll, shards[ancestor].afterAll)
			}
			shard.afterPack = shard.afterAll
		}
		round := shard.afterPack
		switch {
		case o.cohort != "" && o.cohort == shard.cohort:
			round = shard.afterPack - 1
		case o.inTurn:
			round = shard.afterAll
		}
		for _, in := range orderings {
			round = max(round, free[in])
		}
		for _, in := range orderings {
			free[in] = round + 1
		}
		if shard.afterAll = max(shard.afterAll, round+1); o.inTurn {
			shard.afterPack = round + 1
		}
		shard.cohort = o.cohort
		if shards[o.Shard] = shard; round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], o)
	}
	return rounds
}
