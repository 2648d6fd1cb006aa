package cold

import "encoding/binary"

const signBit = 1 << 63

// AppendTime appends a time in eight bytes that sort as times do, for an entry's Due or Sub.
func AppendTime(b []byte, t int64) []byte { return binary.BigEndian.AppendUint64(b, uint64(t)^signBit) }

// Time returns the time that [AppendTime] has put at the start of b.
func Time(b []byte) int64 { return int64(binary.BigEndian.Uint64(b) ^ signBit) }
