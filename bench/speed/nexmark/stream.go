package nexmark

import (
	"math"
	"math/rand/v2"
)

// The sources, and the static table.
const (
	Persons  = "persons"
	Auctions = "auctions"
	Bids     = "bids"
	Side     = "side"
)

// The events come in rounds: a person, three auctions, and then bids.
const (
	round          = 50
	auctionsARound = 3

	eventsAMillisecond = 10
	firstTime          = 1_700_000_000_000 // Unix milliseconds
	firstID            = 1000

	// An event names one of the newest so many persons or auctions, or one of the next few.
	activePersons, openAuctions, lead = 1000, 100, 10
	// Every hundredth is hot until the next one comes.
	hotEvery = 100

	firstCategory, categories = 10, 5

	// SideRows is the size of the static table.
	SideRows = 10_000
)

// Source returns the source of event n.
func Source(n int) string {
	switch place := n % round; {
	case place == 0:
		return Persons
	case place <= auctionsARound:
		return Auctions
	}
	return Bids
}

func timeOf(n int) int { return firstTime + n/eventsAMillisecond }

// newestPerson and newestAuction count from zero, up to event n itself.
func newestPerson(n int) int  { return n / round }
func newestAuction(n int) int { return n/round*auctionsARound + min(n%round, auctionsARound) - 1 }

// dice make the choices of one event.
type dice struct{ rand.PCG }

func diceOf(n int) (d dice) {
	const spread = 0x9e3779b97f4a7c15 // so that neighbours' seeds have nothing in common
	d.Seed(uint64(n)*spread, uint64(n))
	return d
}

func (d *dice) below(n int) int { return int(d.Uint64() % uint64(n)) }

func (d *dice) oneOf(choices ...string) string { return choices[d.below(len(choices))] }

// seller is the hot person three times in four.
func (d *dice) seller(n int) int { return d.id(newestPerson(n), activePersons, 4, 0) }

// bidder is likewise the person after the hot seller.
func (d *dice) bidder(n int) int { return d.id(newestPerson(n), activePersons, 4, 1) }

// auction is the hot one every other time.
func (d *dice) auction(n int) int { return d.id(newestAuction(n), openAuctions, 2, 0) }

func (d *dice) id(newest, recent, coldOneIn, hotPlace int) int {
	if d.below(coldOneIn) > 0 {
		return firstID + newest - newest%hotEvery + hotPlace
	}
	oldest := max(0, newest+1-recent)
	return firstID + oldest + d.below(newest+1+lead-oldest)
}

// price is in cents, with each order of magnitude from one dollar to a million as likely.
func (d *dice) price() int {
	const steps = 1 << 20
	return int(math.Pow(10, 2+6*float64(d.below(steps))/steps))
}

// text returns so many letters.
func (d *dice) text(length int) string { return letters[d.below(len(letters)-length):][:length] }

// letters are so many that compression seldom meets the same text twice.
var letters = func() string {
	d, text := diceOf(-1), make([]byte, 1<<22)
	for i := range text {
		text[i] = byte('a' + d.below(26))
	}
	return string(text)
}()
