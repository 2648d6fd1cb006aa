package natsx

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Consumers returns all of the stream's consumers, or fails. It makes its own request, because the
// client library silently leaves out a consumer whose servers do not answer.
func (s Stream) Consumers(ctx context.Context) (all []jetstream.ConsumerInfo, _ error) {
	for {
		page, err := s.consumersFrom(ctx, len(all))
		if err != nil {
			return nil, fmt.Errorf("listing the consumers of stream %s: %w", s.name, s.client.Explain(err))
		}
		if all = append(all, page.Consumers...); len(all) >= page.Total || len(page.Consumers) == 0 {
			return all, nil
		}
	}
}

type consumerPage struct {
	Error     *jetstream.APIError      `json:"error"`
	Total     int                      `json:"total"`
	Consumers []jetstream.ConsumerInfo `json:"consumers"`
	Missing   []string                 `json:"missing"`
	Offline   map[string]string        `json:"offline"`
}

func (s Stream) consumersFrom(ctx context.Context, offset int) (page consumerPage, _ error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	reply, err := s.client.js.Conn().RequestWithContext(ctx, s.client.APIPrefix()+"CONSUMER.LIST."+s.name, fmt.Appendf(nil, `{"offset":%d}`, offset))
	if err != nil {
		return page, err
	}
	if err := json.Unmarshal(reply.Data, &page); err != nil {
		return page, err
	}
	if page.Error != nil {
		return page, page.Error
	}
	if silent := slices.AppendSeq(page.Missing, maps.Keys(page.Offline)); len(silent) > 0 {
		return page, fmt.Errorf("consumer %s does not answer: %w", silent[0], nats.ErrTimeout)
	}
	return page, nil
}

// FiltersOf returns the subjects that a consumer reads, which may have wildcards.
func FiltersOf(config *jetstream.ConsumerConfig) []string {
	if len(config.FilterSubjects) > 0 {
		return config.FilterSubjects
	}
	return []string{cmp.Or(config.FilterSubject, ">")}
}
