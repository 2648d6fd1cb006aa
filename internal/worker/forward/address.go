package forward

import (
	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// subjectOf returns where a message goes. stored is its subject in the output stream.
func (a *attempt) subjectOf(msg *nats.Msg, stored string) (string, error) {
	if a.Lane.Route == forwarding.Letters {
		reason, source := names.ReadDead(stored)
		return a.Template.RenderTexts(func(field string) string {
			if field == "reason" {
				return reason
			} else if source == names.NoValue {
				return ""
			}
			return source
		})
	}
	if !a.forwardsView() || len(a.Template.Fields()) == 0 {
		return a.Template.Render(msg.Data)
	}
	// A view's rows go by their key alone, so that a key's removal meets its rows.
	key := names.ParseKey(msg.Header.Get(keyHeader))
	if len(key) != len(a.Spec.Tables[0].Key) { // the row was packed before output.subject had fields
		return a.Template.Render(msg.Data)
	}
	if a.keyParts == nil {
		a.keyParts = record.ViewKeyNames(a.Spec)
	}
	return a.Template.RenderTexts(func(field string) string { return key[a.keyParts[field]] })
}

func (c *Config) forwardsView() bool {
	return c.Lane.Route == forwarding.Rows && spec.FormOf(c.Spec) == spec.FormView
}

// markRemoval gives a message the headers of a removal, which in a bucket is a delete.
func (c *Config) markRemoval(msg *nats.Msg) {
	if msg.Header.Set(names.RemovedHeader, "true"); c.Template.Bucket() != "" {
		msg.Header.Set("KV-Operation", "DEL")
	}
}

// replaceByRemoval turns a view's row that is too large for the target into its key's removal, since the
// key's earlier row must not stand. It reports false for any other message.
func (c *Config) replaceByRemoval(o *outgoing, why error) bool {
	if !c.forwardsView() || len(o.msg.Data) == 0 || o.msg.Header.Get(keyHeader) == "" {
		return false
	}
	o.msg.Data, o.tooLarge = nil, why
	c.markRemoval(o.msg)
	return true
}
