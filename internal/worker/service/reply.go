package service

import (
	"encoding/json"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
)

// failure is a kind of error. Its result is its name in metrics.
type failure struct {
	code, result string
	passes       bool // so the client should try again
}

var (
	invalid     = failure{"400", "invalid", false}
	tooLarge    = failure{"413", "too_large", false}
	limited     = failure{"429", "limited", true}
	failed      = failure{"500", "failed", false}
	unavailable = failure{"503", "unavailable", true}

	failures = []failure{invalid, tooLarge, limited, failed, unavailable}
)

const answered = "answered"

// Results returns every result that a request can have.
func Results() []string {
	results := []string{answered}
	for _, f := range failures {
		results = append(results, f.result)
	}
	return results
}

// reply has the error in its body too, for a client that does not look at headers.
func (f failure) reply(cause string) *nats.Msg {
	if f.passes {
		cause += ": try again"
	}
	body, _ := json.Marshal(struct { // plain data cannot fail
		Error string `json:"error"`
		Retry bool   `json:"retry"`
	}{cause, f.passes})
	return &nats.Msg{Header: nats.Header{micro.ErrorHeader: {cause}, micro.ErrorCodeHeader: {f.code}}, Data: body}
}

func resultOf(reply *nats.Msg) string {
	code := reply.Header.Get(micro.ErrorCodeHeader)
	for _, f := range failures {
		if f.code == code {
			return f.result
		}
	}
	return answered
}
