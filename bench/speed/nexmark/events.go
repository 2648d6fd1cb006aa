package nexmark

import "strconv"

// The exact size of each event as JSON. Its extra makes up the difference.
const personBytes, auctionBytes, bidBytes = 200, 500, 100

type person struct {
	id, time                                    int
	name, email, creditCard, city, state, extra string
}

type auction struct {
	id, initialBid, reserve, time, expires, seller, category int
	item, description, extra                                 string
}

type bid struct {
	auction, bidder, price, time int
	extra                        string
}

// AppendEvent appends event n as JSON.
func AppendEvent(dst []byte, n int) []byte {
	switch Source(n) {
	case Persons:
		return personAt(n).appendTo(dst)
	case Auctions:
		return auctionAt(n).appendTo(dst)
	}
	return bidAt(n).appendTo(dst)
}

// AppendSideRow appends the static table's row for a key.
func AppendSideRow(dst []byte, key int) []byte {
	return object(dst).number("key", key).text("value", sideValue(key)).end()
}

func sideValue(key int) string { return strconv.Itoa(key) }

func personAt(n int) person {
	d := diceOf(n)
	p := person{
		id: firstID + newestPerson(n), time: timeOf(n),
		name:       d.oneOf("Ada", "Bruno", "Chen", "Dalia", "Emeka", "Freya") + " " + d.oneOf("Ito", "Novak", "Okafor", "Quist", "Rossi"),
		email:      d.text(7) + "@" + d.text(5) + ".test",
		creditCard: strconv.Itoa(1e15 + d.below(9e15)),
		city:       d.oneOf("Casper", "Eugene", "Fresno", "Nampa", "Spokane", "Tucson"),
		state:      d.oneOf("AZ", "CA", "ID", "OR", "WA", "WY"),
	}
	p.extra = d.text(personBytes - len(p.appendTo(make([]byte, 0, personBytes))))
	return p
}

func (p person) appendTo(dst []byte) []byte {
	return object(dst).number("id", p.id).text("name", p.name).text("emailAddress", p.email).text("creditCard", p.creditCard).
		text("city", p.city).text("state", p.state).number("dateTime", p.time).text("extra", p.extra).end()
}

func auctionAt(n int) auction {
	const meanLife = openAuctions * round / auctionsARound / eventsAMillisecond
	d := diceOf(n)
	a := auction{
		id: firstID + newestAuction(n), time: timeOf(n), expires: timeOf(n) + 1 + d.below(2*meanLife),
		seller: d.seller(n), category: firstCategory + d.below(categories), initialBid: d.price(),
		item: d.text(3 + d.below(17)), description: d.text(3 + d.below(97)),
	}
	a.reserve = a.initialBid + d.price()
	a.extra = d.text(auctionBytes - len(a.appendTo(make([]byte, 0, auctionBytes))))
	return a
}

func (a auction) appendTo(dst []byte) []byte {
	return object(dst).number("id", a.id).text("itemName", a.item).text("description", a.description).
		number("initialBid", a.initialBid).number("reserve", a.reserve).number("dateTime", a.time).number("expires", a.expires).
		number("seller", a.seller).number("category", a.category).text("extra", a.extra).end()
}

func bidAt(n int) bid {
	d := diceOf(n)
	b := bid{auction: d.auction(n), bidder: d.bidder(n), price: d.price(), time: timeOf(n)}
	b.extra = d.text(bidBytes - len(b.appendTo(make([]byte, 0, bidBytes))))
	return b
}

func (b bid) appendTo(dst []byte) []byte {
	return object(dst).number("auction", b.auction).number("bidder", b.bidder).number("price", b.price).
		number("dateTime", b.time).text("extra", b.extra).end()
}

// fields is a buffer that ends in a JSON object being written. Nothing in it needs escaping.
type fields []byte

func object(dst []byte) fields { return append(dst, '{') }

func (f fields) name(name string) fields { return append(append(append(f, '"'), name...), `":`...) }

func (f fields) number(name string, value int) fields {
	return append(strconv.AppendInt(f.name(name), int64(value), 10), ',')
}

func (f fields) text(name, value string) fields {
	return append(append(append(f.name(name), '"'), value...), `",`...)
}

// end writes the brace over the last field's comma.
func (f fields) end() []byte { return append(f[:len(f)-1], '}') }
