package names_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
)

func TestNames(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{names.Own("j"), "join.j."},
		{names.In("j", 12, "a"), "join.j.in.12.a"},
		{names.Log("j", 12, "tick"), "join.j.log.12.tick"},
		{names.Out("j", 12), "join.j.out.12"},
		{names.Rows("j"), "join.j.out.>"},
		{names.Dead("j", 12, "late", "a"), "join.j.dead.12.late.a"},
		{names.DeadLetters("j"), "join.j.dead.>"},
		{names.DeadLettersOf("j", "late", ""), "join.j.dead.*.late.*"},
		{names.DeadLettersOf("j", "", "a"), "join.j.dead.*.*.a"},
		{names.Mark("j", 12), "join.j.mark.12"},
		{names.Marks("j"), "join.j.mark.>"},
		{names.Nudge("j"), "join.j.fleet"},

		{names.Consumer, "worker"},
		{names.Bucket("j"), "JOIN_j"},
		{names.InStream("j", 12), "JOIN_j_IN_12"},
		{names.OutStream("j"), "JOIN_j_OUT"},
		{names.FromStream("j", "a"), "JOIN_j_FROM_a"},
		{names.KVStream("j"), "KV_JOIN_j"},
		{names.ObjectStream("j"), "OBJ_JOIN_j"},

		{names.SettingsKey, "settings"},
		{names.AnySettings, "$KV.*.settings"},
		{names.FleetKeys, "fleet.>"},
		{names.ShardKey(12), "shard.12"},
		{names.MemberKey("S"), "fleet.member.S"},
		{names.LeaseKey(names.RouterJob), "fleet.lease.router"},
		{names.LeaseKey(names.ShardJob(12)), "fleet.lease.12"},
		{names.KVSubject("j", "shard.12"), "$KV.JOIN_j.shard.12"},

		{names.Snapshot(12, 3, 45), "12-0000000003-0000000045"},
		{names.ObjectChunks("j", "id"), "$O.JOIN_j.C.id"},
		{names.ObjectMeta("j", "1-?>"), "$O.JOIN_j.M.MS0_Pg=="},
		{names.ObjectMetas("j"), "$O.JOIN_j.M.>"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestParsers(t *testing.T) {
	snapshotOn := func(subject string) (string, bool) { return names.SnapshotOn("j", 1, subject) }
	for _, c := range []struct {
		parse      func(string) (string, bool)
		text, want string
		ok         bool
	}{
		{names.ReadLog, "join.j.in.0.a", "a", false},
		{names.ReadLog, "join.j.log.0.router", "router", true},
		{names.ReadLog, "join.log.in.0.log", "log", false},
		{names.ReadLog, "join.join.log.0.tick", "tick", true},
		{names.ReadLog, "", "", false},
		{names.JoinOf, "KV_JOIN_my-join", "my-join", true},
		{names.JoinOf, "OBJ_JOIN_j", "OBJ_JOIN_j", false},
		{snapshotOn, "$O.JOIN_j.C.1-2-3", "1-2-3", true},
		{snapshotOn, "$O.JOIN_j.M.MS0yLTM=", "1-2-3", true},
		{snapshotOn, "$O.JOIN_j.C.12-2-3", "12-2-3", false},
		{snapshotOn, "$O.JOIN_k.C.1-2-3", "", false},
	} {
		if got, ok := c.parse(c.text); got != c.want || ok != c.ok {
			t.Errorf("%q: got %q, %t; want %q, %t", c.text, got, ok, c.want, c.ok)
		}
	}
}

func TestRecognizers(t *testing.T) {
	for _, c := range []struct {
		is      func(join, text string) bool
		yes, no []string
	}{
		{names.IsDead, []string{"join.j.dead.0.late.a"}, []string{"join.j.out.0", "join.jj.dead.0.late.a", "join.j.in.0.dead"}},
		{names.IsFromStream, []string{"JOIN_j_FROM_a", "JOIN_j_FROM_a_IN_0"}, []string{"JOIN_j_OUT", "JOIN_jj_FROM_a"}},
		{names.IsInStream, []string{"JOIN_j_IN_0", "JOIN_j_IN_12"}, []string{
			"", "JOIN_j_IN_", "JOIN_j_IN_-1", "JOIN_j_IN_01", "JOIN_jj_IN_0", "JOIN_j_FROM_a_IN_0",
		}},
	} {
		for want, texts := range map[bool][]string{true: c.yes, false: c.no} {
			for _, text := range texts {
				if c.is("j", text) != want {
					t.Errorf("%q among the likes of %q: want %t", text, c.yes[0], want)
				}
			}
		}
	}
}

func TestSnapshotEpoch(t *testing.T) {
	for name, want := range map[string]uint64{"12-0000000019-0000000045": 19, "0-12345678901-0000000001": 12345678901, "other": 0, "": 0} {
		if got := names.SnapshotEpoch(name); got != want {
			t.Errorf("%q: got %d, want %d", name, got, want)
		}
	}
}

// FNV-1a-32 of "a" is 3826002220, and that of "foobar" 3214735720.
func TestShard(t *testing.T) {
	for i, c := range []struct{ got, want int }{
		{names.Shard(1000, "a"), 220},
		{names.Shard(1000, "foobar"), 720},
		{names.Shard(1000, []byte("foo"), nil, []byte("bar")), 720},
		{names.Shard(7, "é"), 2},
	} {
		if c.got != c.want {
			t.Errorf("case %d: got shard %d, want %d", i, c.got, c.want)
		}
	}
}
