package record

// Reason is why a record became a dead letter.
type Reason string

// The reasons for a dead letter.
const (
	TimedOut   Reason = "timeout"
	Duplicate  Reason = "duplicate"
	Late       Reason = "late"
	NoKey      Reason = "no_key"
	Invalid    Reason = "invalid"
	WrongShard Reason = "wrong_shard"
	Overflow   Reason = "overflow"
	TooLarge   Reason = "too_large"
	NotFound   Reason = "not_found"
)
