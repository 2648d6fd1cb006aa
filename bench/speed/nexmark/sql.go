package nexmark

import (
	"iter"
	"strconv"

	"github.com/jetjoin/jetjoin/bench/speed/flink"
)

var (
	personsTable = flink.Table{Name: Persons, Columns: `id BIGINT, name STRING, emailAddress STRING, creditCard STRING,
		city STRING, state STRING, ` + "`dateTime`" + ` BIGINT, extra STRING`}
	auctionsTable = flink.Table{Name: Auctions, Columns: `id BIGINT, itemName STRING, description STRING, initialBid BIGINT,
		reserve BIGINT, ` + "`dateTime`" + ` BIGINT, expires BIGINT, seller BIGINT, category BIGINT, extra STRING`}
	bidsTable = flink.Table{Name: Bids, Columns: "auction BIGINT, bidder BIGINT, price BIGINT, `dateTime` BIGINT, extra STRING"}
	sideTable = flink.Table{Name: Side, Columns: "`key` BIGINT, `value` STRING", Lookup: true}
)

// timed gives a table watermarks. Only a query that needs them pays for them.
func timed(t flink.Table) flink.Table {
	t.Columns += ", moment AS TO_TIMESTAMP_LTZ(`dateTime`, 3), WATERMARK FOR moment AS moment - INTERVAL '4' SECOND"
	return t
}

// arrived dates a table's records by when Flink reads them. It stands in for PROCTIME, whose last windows
// give no rows when the files end.
func arrived(t flink.Table) flink.Table {
	t.Columns += ", moment AS CURRENT_ROW_TIMESTAMP(), WATERMARK FOR moment AS moment - INTERVAL '1' SECOND"
	return t
}

// milliseconds turns a timestamp into a Unix time.
func milliseconds(column string) string {
	return "1000 * CAST(TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', " + column + ") AS BIGINT)" +
		" + MOD(EXTRACT(MILLISECOND FROM " + column + "), 1000)"
}

var miniBatches = []string{
	"table.exec.mini-batch.enabled=true", "table.exec.mini-batch.allow-latency=2s", "table.exec.mini-batch.size=50000",
}

var q3SQL = flink.Query{
	Tables:  []flink.Table{personsTable, auctionsTable},
	Columns: "name STRING, city STRING, state STRING, id BIGINT",
	Select: `SELECT p.name, p.city, p.state, a.id
		FROM persons p JOIN auctions a ON a.seller = p.id
		WHERE p.state IN ('OR', 'ID', 'CA') AND a.category = 10`,
}

var q5SQL = flink.Query{
	Tables:  []flink.Table{timed(bidsTable)},
	Columns: "auction BIGINT, num BIGINT",
	Select: `WITH
		counts AS (SELECT auction, COUNT(*) AS num, window_start, window_end
			FROM HOP(TABLE bids, DESCRIPTOR(moment), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
			GROUP BY auction, window_start, window_end),
		hottest AS (SELECT MAX(num) AS most, window_start, window_end FROM counts GROUP BY window_start, window_end)
		SELECT c.auction, c.num
		FROM counts c JOIN hottest h ON h.window_start = c.window_start AND h.window_end = c.window_end AND c.num >= h.most`,
	Settings: miniBatches,
}

var q7SQL = flink.Query{
	Tables:  []flink.Table{timed(bidsTable)},
	Columns: "auction BIGINT, price BIGINT, bidder BIGINT, `dateTime` BIGINT, extra STRING",
	Select: `WITH
		dated AS (SELECT * FROM TUMBLE(TABLE bids, DESCRIPTOR(moment), INTERVAL '10' SECOND)),
		highest AS (SELECT MAX(price) AS top_price, window_start, window_end FROM dated GROUP BY window_start, window_end)
		SELECT b.auction, b.price, b.bidder, ` + "b.`dateTime`" + `, b.extra
		FROM dated b JOIN highest h ON h.top_price = b.price AND h.window_start = b.window_start AND h.window_end = b.window_end`,
	Settings: miniBatches,
}

var q8SQL = flink.Query{
	Tables:  []flink.Table{timed(personsTable), timed(auctionsTable)},
	Columns: "id BIGINT, name STRING, starttime BIGINT",
	Select: `WITH
		newcomers AS (SELECT DISTINCT id, name, window_start, window_end
			FROM TUMBLE(TABLE persons, DESCRIPTOR(moment), INTERVAL '10' SECOND)),
		sellers AS (SELECT DISTINCT seller, window_start, window_end
			FROM TUMBLE(TABLE auctions, DESCRIPTOR(moment), INTERVAL '10' SECOND))
		SELECT n.id, n.name, 1000 * CAST(TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', n.window_start) AS BIGINT)
		FROM newcomers n JOIN sellers s ON s.seller = n.id AND s.window_start = n.window_start AND s.window_end = n.window_end`,
	Settings: miniBatches,
}

var q11SQL = flink.Query{
	Tables:  []flink.Table{timed(bidsTable)},
	Columns: "bidder BIGINT, bid_count BIGINT, starttime BIGINT, endtime BIGINT",
	Select: "SELECT bidder, COUNT(*), " + milliseconds("window_start") + ", " + milliseconds("window_end") + `
		FROM SESSION(TABLE bids PARTITION BY bidder, DESCRIPTOR(moment), INTERVAL '10' SECOND)
		GROUP BY bidder, window_start, window_end`,
}

var q12SQL = flink.Query{
	Tables:  []flink.Table{arrived(bidsTable)},
	Columns: "bidder BIGINT, bid_count BIGINT, starttime TIMESTAMP(3), endtime TIMESTAMP(3)",
	Select: `SELECT bidder, COUNT(*), window_start, window_end
		FROM TUMBLE(TABLE bids, DESCRIPTOR(moment), INTERVAL '10' SECOND)
		GROUP BY bidder, window_start, window_end`,
	Settings: miniBatches,
}

var q13SQL = flink.Query{
	Tables:  []flink.Table{bidsTable, sideTable},
	Columns: "auction BIGINT, bidder BIGINT, price BIGINT, `dateTime` BIGINT, `value` STRING",
	Select: "SELECT b.auction, b.bidder, b.price, b.`dateTime`, s.`value`" +
		" FROM (SELECT *, PROCTIME() AS seen FROM bids) b" +
		" JOIN side FOR SYSTEM_TIME AS OF b.seen s ON s.`key` = MOD(b.auction, 10000)",
}

var q20SQL = flink.Query{
	Tables: []flink.Table{auctionsTable, bidsTable},
	Columns: `auction BIGINT, bidder BIGINT, price BIGINT, bidTime BIGINT, bidExtra STRING,
		itemName STRING, description STRING, initialBid BIGINT, reserve BIGINT, auctionTime BIGINT,
		expires BIGINT, seller BIGINT, category BIGINT, auctionExtra STRING`,
	Select: "SELECT b.auction, b.bidder, b.price, b.`dateTime`, b.extra," +
		" a.itemName, a.description, a.initialBid, a.reserve, a.`dateTime`, a.expires, a.seller, a.category, a.extra" +
		" FROM bids b JOIN auctions a ON a.id = b.auction WHERE a.category = 10",
}

// Write gives Flink the query's input.
func (q Query) Write(files flink.Files) error {
	for _, table := range q.SQL.Tables {
		lines := render(q.eventsOf(table.Name), AppendEvent)
		if table.Lookup {
			lines = render(q.SideKeys(), appendSideCSV)
		}
		if err := files.Write(table.Name, lines); err != nil {
			return err
		}
	}
	return nil
}

func appendSideCSV(dst []byte, key int) []byte {
	return append(append(strconv.AppendInt(dst, int64(key), 10), ','), sideValue(key)...)
}

func render(numbers iter.Seq[int], appendLine func([]byte, int) []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var line []byte
		for n := range numbers {
			if line = appendLine(line[:0], n); !yield(line) {
				return
			}
		}
	}
}
