package forwarded

import (
	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// mostInMessage returns the most rows that an unsent message is taken to hold, given the oldest such message.
// The messages may be from before the settings changed. So unless rows are missing before the oldest, any
// message may be a pack that is forwarded singly.
func mostInMessage(join *spec.Spec, oldest *shardlog.Entry, shards []forwarding.Tally) uint64 {
	most := max(uint64(join.Output.Pack), output.Lines(oldest.Data))
	shard, _ := names.ReadOutput(join.Name, oldest.Subject)
	places := row.Read(oldest.Header)
	inTurn := len(places) > 0 && shard >= 0 && shard < len(shards) && places[0].Number <= shards[shard].Rows+1
	if inTurn || spec.ForwardsSingly(join) {
		return max(most, spec.RowsForwardedSingly)
	}
	return most
}
