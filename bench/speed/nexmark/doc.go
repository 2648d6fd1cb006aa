// Package nexmark makes the events of Nexmark, an online auction, and has eight of its queries:
// as join files, in Flink SQL, and as plain Go that says what their rows must be.
//
// # The events
//
// The generator is our own, with the public benchmark's default parameters. Of every 50 events
// one is a person, three are auctions and 46 are bids, in time order at 10,000 a second. Half
// the bids go to a hot auction, and three auctions in four have a hot seller. An event may name
// a person or an auction that is still to come. Each event is a pure function of its number.
//
// The sizes of 200, 500 and 100 B are those of the JSON, names included, so a bid has no room
// for the channel and url of Flink's edition. Times are Unix milliseconds.
//
// # Where our meaning differs
//
// On these events the rows are the same. On others they may not be:
//
//   - The SQL of q3 and q20 holds every record for ever. Ours join an auction from 1 s before
//     its seller to a minute after, and a bid likewise with its auction, and then forget them.
//     A record that is over 4 s out of order, and whose partner is forgotten, is a dead letter.
//   - In q8, a person who registers twice in a window is a row for each name in SQL, and here
//     one row with the first name.
//   - In q11, Flink puts two bids that are exactly 10 s apart in one session, and we do not.
//   - The windows of q12 go by when Flink reads a bid, and by when JetStream stored it. So the
//     rows differ, and only each bidder's total is compared.
//   - The table of q13 may change, and a bid would wait 5 s for a missing key. A key has its
//     last row alone. Flink reads its table once, and joins every row of a key.
//
// # What is timed
//
// Each contender gets only the sources that a query reads, and their events are what both rates
// count. Flink reads and writes files, with no checkpoints. We read a broker and commit to it,
// exactly once. Parsing, where, compute, dedupe and loading the table are in the timed span of both.
// Our span includes the worker's start, with its leases. Flink's start is taken off its time.
//
// Our q5 and q7 are chains, and one process runs all their joins. Our input ends with a few hundred
// records that close the last windows, and that are not counted.
//
// Without from, the feeder has put each record in its key's shard beforehand, while Flink's
// shuffle is timed. The feeder leaves nothing out. With from, that work is timed for us too.
//
// # Flink's settings
//
// It runs in streaming mode, with object reuse and its state on the heap. Mini-batches are on for
// the windows of a fixed size. For q3, q8, q13 and q20, neither batch mode, more managed memory, nor
// interval joins with our bounds made it faster. Its q5 and q7 are joins of windows, which hold less than
// the plain joins of Nexmark's own SQL.
package nexmark
