package nexmark

import "cmp"

// These give each query's rows as its SQL defines them, with no window or clock of ours.

// The queries' spans of time, in milliseconds.
const windowSize, windowStep, sessionGap, lateness = 10_000, 2_000, 10_000, 4_000

func windowOf(time int) int { return time / windowSize * windowSize }

func q3(q Query, emit func([]byte)) {
	persons := map[int]person{}
	for n := range q.eventsOf(Persons) {
		p := personAt(n)
		persons[p.id] = p
	}
	for n := range q.eventsOf(Auctions) {
		a := auctionAt(n)
		if p := persons[a.seller]; a.category == 10 && (p.state == "OR" || p.state == "ID" || p.state == "CA") {
			emit(object(nil).text("name", p.name).text("city", p.city).text("state", p.state).number("id", a.id).end())
		}
	}
}

func q5(q Query, emit func([]byte)) {
	type item struct{ auction, start int }
	counts, most := map[item]int{}, map[int]int{}
	for n := range q.eventsOf(Bids) {
		b := bidAt(n)
		for start := b.time / windowStep * windowStep; start+windowSize > b.time; start -= windowStep {
			counts[item{b.auction, start}]++
			most[start] = max(most[start], counts[item{b.auction, start}])
		}
	}
	for item, count := range counts {
		if count == most[item.start] {
			emit(object(nil).number("auction", item.auction).number("num", count).end())
		}
	}
}

func q7(q Query, emit func([]byte)) {
	highest := map[int]int{}
	for n := range q.eventsOf(Bids) {
		b := bidAt(n)
		highest[windowOf(b.time)] = max(highest[windowOf(b.time)], b.price)
	}
	for n := range q.eventsOf(Bids) {
		if b := bidAt(n); b.price == highest[windowOf(b.time)] {
			emit(object(nil).number("auction", b.auction).number("price", b.price).number("bidder", b.bidder).
				number("dateTime", b.time).text("extra", b.extra).end())
		}
	}
}

func q8(q Query, emit func([]byte)) {
	type visit struct{ person, window int }
	sold := map[visit]bool{}
	for n := range q.eventsOf(Auctions) {
		a := auctionAt(n)
		sold[visit{a.seller, windowOf(a.time)}] = true
	}
	for n := range q.eventsOf(Persons) {
		if p := personAt(n); sold[visit{p.id, windowOf(p.time)}] {
			emit(object(nil).number("id", p.id).text("name", p.name).number("starttime", windowOf(p.time)).end())
		}
	}
}

func q11(q Query, emit func([]byte)) {
	type session struct{ bids, start, end int }
	open := map[int]session{}
	end := func(bidder int) {
		s := open[bidder]
		emit(object(nil).number("bidder", bidder).number("bid_count", s.bids).number("starttime", s.start).number("endtime", s.end).end())
		delete(open, bidder)
	}
	for n := range q.eventsOf(Bids) {
		b := bidAt(n)
		if s, found := open[b.bidder]; found && b.time >= s.end {
			end(b.bidder)
		}
		s := cmp.Or(open[b.bidder], session{start: b.time})
		open[b.bidder] = session{s.bids + 1, s.start, b.time + sessionGap}
	}
	for bidder := range open {
		end(bidder)
	}
}

// q12 gives each bid a window of its own, which has the same totals as any other windows.
func q12(q Query, emit func([]byte)) {
	var row []byte
	for n := range q.eventsOf(Bids) {
		row = object(row[:0]).number("bidder", bidAt(n).bidder).number("bid_count", 1).end()
		emit(row)
	}
}

func q13(q Query, emit func([]byte)) {
	var row []byte
	for n := range q.eventsOf(Bids) {
		b := bidAt(n)
		row = object(row[:0]).number("auction", b.auction).number("bidder", b.bidder).number("price", b.price).
			number("dateTime", b.time).text("value", sideValue(b.auction%SideRows)).end()
		emit(row)
	}
}

func q20(q Query, emit func([]byte)) {
	auctions := map[int]auction{}
	for n := range q.eventsOf(Auctions) {
		a := auctionAt(n)
		auctions[a.id] = a
	}
	var row []byte
	for n := range q.eventsOf(Bids) {
		b := bidAt(n)
		if a := auctions[b.auction]; a.category == 10 {
			row = object(row[:0]).number("auction", b.auction).number("bidder", b.bidder).number("price", b.price).
				number("bidTime", b.time).text("bidExtra", b.extra).
				text("itemName", a.item).text("description", a.description).number("initialBid", a.initialBid).number("reserve", a.reserve).
				number("auctionTime", a.time).number("expires", a.expires).number("seller", a.seller).number("category", a.category).
				text("auctionExtra", a.extra).end()
			emit(row)
		}
	}
}
