package natsx

import (
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// The server's error codes that the official client has no name for.
const (
	CodeAccountLimit      jetstream.ErrorCode = 10002 // the account's storage is full
	CodeNoPlacement       jetstream.ErrorCode = 10005 // no servers of the cluster suit a stream
	codeUnavailable       jetstream.ErrorCode = 10008 // JetStream is away for now
	CodeServerLimit       jetstream.ErrorCode = 10023 // the server's storage is full
	codeTooManyConsumers  jetstream.ErrorCode = 10026 // max_consumers is reached
	CodeTooManyStreams    jetstream.ErrorCode = 10027 // max_streams is reached
	CodeCannotReserve     jetstream.ErrorCode = 10047 // there is no room to reserve a stream's max_bytes
	codeMessageTooLarge   jetstream.ErrorCode = 10054 // a message is over the stream's max_msg_size
	CodeNotClustered      jetstream.ErrorCode = 10074 // a single server was asked for replicas
	codeStoreFailed       jetstream.ErrorCode = 10077 // a write failed, and the description says why
	codeHeaderTooLarge    jetstream.ErrorCode = 10097 // a message's headers are over 64 KB
	codeStreamOffline     jetstream.ErrorCode = 10118 // the stream's servers are away
	CodeNoTier            jetstream.ErrorCode = 10120 // the account has no limits for that number of replicas
	codeIdleTooLong       jetstream.ErrorCode = 10153 // the stream allows consumers a shorter inactive_threshold
	codeDuplicateInFlight jetstream.ErrorCode = 10158 // a message with the same id is being stored
	codeWriteInFlight     jetstream.ErrorCode = 10164 // another compare-and-swap is being stored
	codeTooManyRequests   jetstream.ErrorCode = 10167 // the stream's queue of incoming messages is full
	codeBatchTooLarge     jetstream.ErrorCode = 10199 // an atomic batch has more messages than the server takes
)

// IsRefusal reports whether an error is the server's, with one of some codes.
func IsRefusal(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}
