package check

import (
	"testing"
	"time"
)

func TestStory(t *testing.T) {
	// A batch takes a second, and the next is sent a second later.
	const wait = 4500 * time.Millisecond
	var (
		ask    = Batch{Records: []Record{{ID: 7}}}
		remove = Batch{Changes: []Change{{Deletes: true}}}
		idle   = Batch{}
		miss   = Outcome{IDs: []int{7}, Reason: "not_found"}
	)
	put := func(version int) Batch { return Batch{Changes: []Change{{Version: version}}} }
	row := func(version int) Outcome { return Outcome{IDs: []int{7, version}} }

	for name, test := range map[string]struct {
		lossy   bool
		batches []Batch
		output  []Outcome
		want    Differences
	}{
		"the version of its time":       {false, []Batch{put(1), put(2), ask, put(3)}, []Outcome{row(2)}, Differences{}},
		"an older version":              {false, []Batch{put(1), put(2), ask}, []Outcome{row(1)}, Differences{WrongVersions: 1}},
		"a newer version":               {false, []Batch{put(1), ask, put(2)}, []Outcome{row(2)}, Differences{WrongVersions: 1}},
		"a deleted version":             {false, []Batch{put(1), remove, ask}, []Outcome{row(1)}, Differences{WrongVersions: 1}},
		"a true miss":                   {false, []Batch{put(1), remove, ask}, []Outcome{miss}, Differences{}},
		"a miss by a later delete":      {false, []Batch{put(1), ask, remove}, []Outcome{miss}, Differences{FalseMisses: 1}},
		"a key within the wait":         {false, []Batch{ask, put(1), put(2)}, []Outcome{row(1)}, Differences{}},
		"its second version":            {false, []Batch{ask, put(1), put(2)}, []Outcome{row(2)}, Differences{WrongVersions: 1}},
		"a miss that did not wait":      {false, []Batch{ask, put(1)}, []Outcome{miss}, Differences{FalseMisses: 1}},
		"a hit at the end of the wait":  {false, []Batch{ask, idle, put(1)}, []Outcome{row(1)}, Differences{}},
		"a miss at the end of the wait": {false, []Batch{ask, idle, put(1)}, []Outcome{miss}, Differences{}},
		"a key after the wait":          {false, []Batch{ask, idle, idle, put(1)}, []Outcome{row(1)}, Differences{WrongVersions: 1}},
		"no outcome":                    {false, []Batch{put(1), ask}, nil, Differences{Lost: 1}},
		"two outcomes":                  {false, []Batch{put(1), ask}, []Outcome{row(1), miss}, Differences{Repeated: 1}},
		"another reason":                {false, []Batch{ask}, []Outcome{{IDs: []int{7}, Reason: "overflow"}}, Differences{Wrong: 1}},
		"lossy, a newer version":        {true, []Batch{put(1), ask, put(2)}, []Outcome{row(2)}, Differences{}},
		"lossy, an older version":       {true, []Batch{put(1), put(2), ask}, []Outcome{row(1)}, Differences{WrongVersions: 1}},
		"lossy, a miss by a delete":     {true, []Batch{put(1), ask, remove}, []Outcome{miss}, Differences{}},
		"lossy, a miss by an overwrite": {true, []Batch{put(1), ask, idle, idle, put(2)}, []Outcome{miss}, Differences{FalseMisses: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			story := Story{Tables: []Table{{Keys: 1, Lossy: test.lossy}}}
			for n, batch := range test.batches {
				batch.Sent, batch.Stored = time.Unix(2*int64(n), 0), time.Unix(2*int64(n)+1, 0)
				story.Batches = append(story.Batches, batch)
			}
			got, examples := story.Compare(wait, test.output)
			expect(t, got, examples, test.want)
		})
	}
}
