package bucket_test

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// The first release wrote the file, with each of its settings in use.
func TestReleasedSettings(t *testing.T) {
	data, err := os.ReadFile("testdata/settings-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	got, err := bucket.DecodeSettings("shop", data)
	if err != nil {
		t.Fatal(err)
	}
	want := &bucket.Settings{
		Version: 1,
		Origins: []bucket.Origin{{Stream: "JOIN_shop_FROM_a", Start: 1}, {Stream: "PAY", Start: 10, Last: 9}},
		Spec: &spec.Spec{
			Name: "shop", Key: []string{"id"}, KeyInferred: true, Select: []string{"id", "b:sum"}, Match: spec.MatchAll,
			Timeout: time.Second, Retries: 2, Duplicates: spec.DuplicatesReplace, Lateness: 3 * time.Second, Idle: 4 * time.Second,
			MaxWaiting: 5000, Shards: 6, Replicas: 3, MaxBytes: 7000, Keep: time.Hour, Output: spec.Output{MaxAge: 2 * time.Hour, Pack: 8},
			Sources: []spec.Source{{
				Name: "a", Key: []string{"id"}, Unmatched: spec.UnmatchedDead, Time: "at",
				From: spec.From{Subject: "orders.>", Start: "all", Create: true},
			}, {
				Name: "b", Fields: []string{"ref", "sum"}, Key: []string{"ref"}, Optional: true, Unmatched: spec.UnmatchedDrop,
				Time: "paid", TimeFormat: "%s", Before: time.Minute, After: 2 * time.Minute,
				Types: map[string]string{"sum": "number"}, Nulls: []string{"NA"}, Decimal: ",",
				From: spec.From{Subject: "pay.*", Stream: "PAY", Start: "new"},
			}},
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v %+v\nwant %+v %+v", got, got.Spec, want, want.Spec)
	}
}

func TestWhichSettingsAreRefused(t *testing.T) {
	const (
		newer   = `join "j" was created by a newer release of jetjoin (settings format 99; this one reads up to 3)`
		corrupt = `the key settings in the bucket of join "j" is not in jetjoin's format`
	)
	for data, want := range map[string]string{
		`{"version":1,"spec":{"sources":[{}],"not_yet_invented":1}}`: "",
		`{"version":2,"spec":{"sources":[{}]}}`:                      "",
		`{"version":99,"spec":{"sources":[{}]}}`:                     newer,
		`{"spec":"of another type","version":99}`:                    newer,
		`oops`:                    corrupt,
		`{"version":1}`:           corrupt,
		`{"version":1,"spec":{}}`: corrupt,
		`{"version":1,"spec":{"sources":[{}],"shards":"4"}}`:                            corrupt,
		`{"version":1,"spec":{"sources":[{"from":{"subject":"a"}},{}]},"origins":[{}]}`: corrupt,
	} {
		got := ""
		if _, err := bucket.DecodeSettings("j", []byte(data)); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", data, got, want)
		}
	}
}

// storedAs checks a value's JSON in both directions.
func storedAs[T any](t *testing.T, value T, text string) {
	t.Helper()
	var decoded T
	if err := json.Unmarshal([]byte(text), &decoded); err != nil || !reflect.DeepEqual(decoded, value) {
		t.Errorf("%s decodes to %+v, %v; want %+v", text, decoded, err, value)
	}
	if encoded, err := json.Marshal(value); err != nil || string(encoded) != text {
		t.Errorf("%+v encodes to %s, %v; want %s", value, encoded, err, text)
	}
}

func TestReleasedValues(t *testing.T) {
	storedAs(t, bucket.ShardState{Version: 1, Stopped: "a hole"}, `{"version":1,"stopped":"a hole"}`)
	storedAs(t, bucket.Member{ID: "w1", Version: 2, Slots: []int{0, 2}, Leaving: true}, `{"id":"w1","shards":[0,2],"leaving":true,"reads":2}`)
}

func TestMemberAsStored(t *testing.T) {
	storedAs(t, bucket.Member{ID: "w1", Version: 2, Troubles: map[string]string{"0": "newer"}, Declines: []string{"0"}},
		`{"id":"w1","reads":2,"troubles":{"0":"newer"},"declines":["0"]}`)
	at := time.Date(2025, 1, 2, 3, 4, 5, 0, time.UTC)
	storedAs(t, bucket.Member{ID: "w1", Version: 2, Vacant: at, File: "0a1b2c3d", Started: at, Growing: []string{"0"}, Departures: []bucket.Departure{{ID: "w2", Session: "S", At: at, Silent: true}}},
		`{"id":"w1","reads":2,"vacant":"2025-01-02T03:04:05Z","file":"0a1b2c3d","started":"2025-01-02T03:04:05Z","growing":["0"],`+
			`"departures":[{"id":"w2","session":"S","at":"2025-01-02T03:04:05Z","silent":true}]}`)
}
