// Package service answers the requests on a join's query.subject, as a NATS service.
//
// Any worker takes a request, checks it, and passes it on to the subject of the key's shard. There the worker
// that owns the shard answers it. Each step has a limit, past which a request is refused at once.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"golang.org/x/time/rate"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator/query"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// The limits of one worker, for one join.
const (
	maxRequest    = 4096 // bytes
	perSecond     = 2000
	burst         = 500
	maxUnanswered = burst + perSecond*int(patience/time.Second)
)

const (
	// ownerPatience is how long an owner has for an answer. The worker that has passed the request on waits longer.
	ownerPatience, patience = 1500 * time.Millisecond, 2 * time.Second
	// protocol is the version of the requests and answers.
	protocol = "1.0.0"
)

// Config is what a [Service] needs.
type Config struct {
	Conn   *nats.Conn
	Spec   *spec.Spec
	Logger *slog.Logger
	// Worker is the worker's ID.
	Worker string
	// OnRequest, if set, is told the result of each request that this worker takes.
	OnRequest func(result string)
}

// Service is one worker's part in answering requests.
type Service struct {
	Config
	rate       *rate.Limiter
	unanswered chan struct{} // has an element for each request that has been passed on
	effort     effort

	mu      sync.Mutex
	results map[string]uint64
}

// New returns a service that does not listen yet.
func New(config Config) *Service {
	return &Service{Config: config, rate: rate.NewLimiter(perSecond, burst), unanswered: make(chan struct{}, maxUnanswered), results: map[string]uint64{}}
}

// Listen takes requests until stop is called, which waits for those that have been taken.
func (s *Service) Listen() (stop func(), _ error) {
	listed, err := micro.AddService(s.Conn, micro.Config{
		Name: names.Service(s.Spec.Name), Version: protocol, Description: "What join " + s.Spec.Name + " holds for a key",
		Metadata: map[string]string{"worker": s.Worker}, StatsHandler: s.stats,
	})
	if err != nil {
		return nil, err
	}
	stop = func() {
		_ = listed.Stop() // it fails only if the connection is closed
		for range maxUnanswered {
			s.unanswered <- struct{}{}
		}
	}
	err = listed.AddEndpoint("query", micro.HandlerFunc(s.take),
		micro.WithEndpointSubject(s.Spec.Query.Subject), micro.WithEndpointPendingLimits(8*perSecond, 8<<20))
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// take does not wait for the owner, so that a shard which is slow holds up no other shard's requests.
func (s *Service) take(request micro.Request) {
	to, data := request.Reply(), request.Data()
	// Whoever sends a request picks the subject of its reply. Were that any subject, a client could have this
	// worker's login write to a stream, or to the JetStream API.
	if !strings.HasPrefix(to, "_") {
		s.count(invalid.result)
		s.Logger.Warn("a request on query.subject gets no answer, because it has no reply subject that starts with _, as _INBOX does")
		return
	}
	if !s.rate.Allow() {
		s.finish(to, limited.reply(fmt.Sprintf("this worker takes %d requests a second", perSecond)))
		return
	}
	question, refusal := s.parse(data)
	if refusal != nil {
		s.finish(to, refusal)
		return
	}
	select {
	case s.unanswered <- struct{}{}:
		go func() {
			s.finish(to, s.passOn(question.Shard(s.Spec.Shards), data))
			<-s.unanswered
		}()
	default:
		s.finish(to, limited.reply("this worker is busy, or is stopping"))
	}
}

func (s *Service) parse(request []byte) (_ query.Question, refusal *nats.Msg) {
	if len(request) > maxRequest {
		return query.Question{}, tooLarge.reply(fmt.Sprintf("the request has %d bytes, and may have %d", len(request), maxRequest))
	}
	question, err := query.Parse(s.Spec, request)
	if err != nil {
		return question, invalid.reply(err.Error())
	}
	return question, nil
}

func (s *Service) passOn(shard int, request []byte) *nats.Msg {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	switch reply, err := s.Conn.RequestWithContext(ctx, names.Query(s.Spec.Name, shard), request); {
	case errors.Is(err, nats.ErrNoResponders):
		return unavailable.reply(fmt.Sprintf("shard %d has no owner that answers requests for now", shard))
	case err != nil:
		return unavailable.reply(fmt.Sprintf("the owner of shard %d has not answered within %s", shard, patience))
	default:
		return &nats.Msg{Header: reply.Header, Data: reply.Data}
	}
}

// finish counts a reply and sends it. The methods of a [micro.Request] will not do, because they
// may be called only until its handler returns.
func (s *Service) finish(to string, reply *nats.Msg) {
	s.count(resultOf(reply))
	s.send(to, reply)
}

func (s *Service) count(result string) {
	s.mu.Lock()
	s.results[result]++
	s.mu.Unlock()
	if s.OnRequest != nil {
		s.OnRequest(result)
	}
}

func (s *Service) send(to string, reply *nats.Msg) {
	reply.Subject = to
	_ = s.Conn.PublishMsg(reply) // the client then times out
}

// stats counts the requests by result.
func (s *Service) stats(*micro.Endpoint) any {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.results)
}
