package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/store/roster"
	"github.com/jetjoin/jetjoin/internal/testkit/property"
)

func TestPlan(t *testing.T) {
	a, b, c := roster.Member{Session: "a"}, roster.Member{Session: "b"}, roster.Member{Session: "c"}
	only := func(m roster.Member, shards ...int) roster.Member {
		m.Slots = shards
		return m
	}
	// A letter is a shard's member, and a dash none.
	for name, test := range map[string]struct {
		members       []roster.Member
		holders, want string
	}{
		"nobody":                    {nil, "ab--", "----"},
		"the first takes all":       {[]roster.Member{a}, "----", "aaaa"},
		"a second takes half":       {[]roster.Member{a, b}, "aaaa", "aabb"},
		"even enough stays":         {[]roster.Member{a, b, c}, "cbac", "cbac"},
		"a spare stands by":         {[]roster.Member{a, b, c}, "cb", "cb"},
		"the dead are replaced":     {[]roster.Member{a, b}, "acbc", "aabb"},
		"a leaver gives up all":     {[]roster.Member{a, {Session: "b", Member: bucket.Member{Leaving: true}}}, "abab", "aaaa"},
		"a limit beats evenness":    {[]roster.Member{a, only(b, 0)}, "aaaa", "baaa"},
		"nobody may own some":       {[]roster.Member{only(a, 0), only(b, 2)}, "----", "a-b-"},
		"a limit is met by a shift": {[]roster.Member{a, only(b, 0)}, "--", "ba"},
	} {
		t.Run(name, func(t *testing.T) {
			owners := plan(test.members, strings.Split(test.holders, ""), (*roster.Member).Offers)
			for shard, owner := range owners {
				owners[shard] = cmp.Or(owner, "-")
			}
			if got := strings.Join(owners, ""); got != test.want {
				t.Errorf("%s becomes %s, want %s", test.holders, got, test.want)
			}
		})
	}
}

// drawFleet draws members and who holds each shard, some being none of them.
func drawFleet(t *rapid.T, limited bool) (members []roster.Member, holders []string) {
	shards, sessions := rapid.IntRange(1, 12).Draw(t, "shards"), []string{""}
	for n := range rapid.IntRange(1, 6).Draw(t, "members") {
		m := roster.Member{Session: strconv.Itoa(n)}
		if limited {
			m.Slots = rapid.SliceOfDistinct(rapid.IntRange(0, shards-1), rapid.ID).Draw(t, "limit")
			m.Leaving = rapid.IntRange(0, 9).Draw(t, "leaving") == 9
		}
		members, sessions = append(members, m), append(sessions, m.Session)
	}
	return members, rapid.SliceOfN(rapid.SampledFrom(sessions), shards, shards).Draw(t, "holders")
}

func loads(members []roster.Member, owners []string) map[string]int {
	load := map[string]int{}
	for _, m := range members {
		load[m.Session] = len(owners) - len(slices.DeleteFunc(slices.Clone(owners), func(owner string) bool { return owner == m.Session }))
	}
	return load
}

func TestPlanIsEvenWithFewestMoves(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		members, holders := drawFleet(t, false)
		owners := plan(members, holders, (*roster.Member).Offers)
		if counts := slices.Sorted(maps.Values(loads(members, owners))); counts[len(counts)-1]-counts[0] > 1 || slices.Contains(owners, "") {
			t.Fatalf("%q is not even", owners)
		}

		// The most stay when the larger shares go to those who hold most.
		held, most, stayed := slices.Sorted(maps.Values(loads(members, holders))), 0, 0
		for i, n := range held {
			most += min(n, (len(holders)+i)/len(members))
		}
		for shard, owner := range owners {
			if owner == holders[shard] {
				stayed++
			}
		}
		if stayed != most {
			t.Fatalf("%q leaves %d shards in place, but %d could stay", owners, stayed, most)
		}
	})
}

func TestPlanKeepsToLimits(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		members, holders := drawFleet(t, true)
		owners := plan(members, holders, (*roster.Member).Offers)
		load := loads(members, owners)
		for shard, session := range owners {
			if owner, found := roster.Find(members, session); found && !owner.Offers(shard) {
				t.Fatalf("%q gives shard %d to a member that may not own it", owners, shard)
			}
			for _, m := range members {
				if m.Offers(shard) && (session == "" || load[m.Session] < load[session]-1) {
					t.Fatalf("%q should give shard %d to %s", owners, shard, m.Session)
				}
			}
		}
	})
}

// Members act on the plan one lease at a time and in any order, planning anew
// after each. That must come to rest, and not pass a shard round for ever.
func TestPlanConverges(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		members, holders := drawFleet(t, rapid.Bool().Draw(t, "limited"))
		for range 4 * len(holders) {
			owners := plan(members, holders, (*roster.Member).Offers)
			var astray []int
			for shard := range owners {
				if owners[shard] != holders[shard] {
					astray = append(astray, shard)
				}
			}
			if astray == nil {
				return
			}
			if shard := rapid.SampledFrom(astray).Draw(t, "shard"); holders[shard] == "" {
				holders[shard] = owners[shard]
			} else {
				holders[shard] = ""
			}
		}
		t.Fatalf("shards are still moving at %q", holders)
	})
}
