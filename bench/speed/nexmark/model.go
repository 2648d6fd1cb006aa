package nexmark

// These give each query's rows as its SQL defines them, with no window or clock of ours.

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

func q8(q Query, emit func([]byte)) {
	type visit struct{ person, window int }
	window := func(time int) int { return time / 10_000 * 10_000 }
	sold := map[visit]bool{}
	for n := range q.eventsOf(Auctions) {
		a := auctionAt(n)
		sold[visit{a.seller, window(a.time)}] = true
	}
	for n := range q.eventsOf(Persons) {
		if p := personAt(n); sold[visit{p.id, window(p.time)}] {
			emit(object(nil).number("id", p.id).text("name", p.name).number("starttime", window(p.time)).end())
		}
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
