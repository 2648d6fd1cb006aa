package fleet

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/store/roster"
)

// Lanes are the parts of one task, which members share out evenly if they all have the same join file and version.
// Otherwise the task could be done in two ways at once, so whoever has the first lane takes the others too.
type Lanes struct {
	Jobs []Job
	// Together keeps the lanes with the first one in any case.
	Together bool
	// Avoid names a job that is enough for one member. Its holder gets a lane only if no other member can take it.
	Avoid string
}

// plan returns the session of the member that should have each lane. holders has the holder of each lane, and
// busy that of the job to avoid.
func (l Lanes) plan(alive []roster.Member, holders []string, busy string) []string {
	return plan(alive, holders, func(m *roster.Member, lane int) bool {
		job := l.Jobs[lane]
		return canTake(*m, job) && (m.Session != busy || !anotherCanTake(alive, busy, job))
	})
}

func canTake(m roster.Member, jobs ...Job) bool {
	return !m.Leaving && !slices.ContainsFunc(jobs, func(job Job) bool { return slices.Contains(m.Declines, job.Name) })
}

// anotherCanTake reports whether a member other than the one with a session can take all of some jobs.
func anotherCanTake(alive []roster.Member, session string, jobs ...Job) bool {
	return slices.ContainsFunc(alive, func(m roster.Member) bool { return m.Session != session && canTake(m, jobs...) })
}

// steerLanes decides which lanes this member wants, given the steps of all jobs with the lanes treated as single
// jobs. It returns a function to call once the leases have been swapped.
func (f *Fleet) steerLanes(steps []step, alive []roster.Member) (swapped func()) {
	config := f.config.Lanes
	lanes := steps[len(steps)-len(config.Jobs):]
	if len(lanes) < 2 {
		return func() {}
	}
	if config.Together || slices.ContainsFunc(alive, f.differs) {
		// Nobody else can take a lane that this member declines, unless it gives up the first one too.
		if slices.ContainsFunc(lanes, func(s step) bool { return !s.willing }) && anotherCanTake(alive, f.session, config.Jobs...) {
			lanes[0].wanted = false
		}
		return keepTogether(lanes, f.session)
	}
	var holders []string
	for _, lane := range lanes {
		holders = append(holders, lane.holder)
	}
	var busy string
	if i := slices.IndexFunc(steps, func(s step) bool { return s.Name == config.Avoid }); i >= 0 {
		busy = steps[i].holder
	}
	for i, owner := range config.plan(alive, holders, busy) {
		lanes[i].wanted = lanes[i].willing && owner == f.session
	}
	return func() {}
}

// keepTogether lets a member work on the other lanes only while it has the first, which it gives up last.
func keepTogether(lanes []step, session string) (swapped func()) {
	first, others := &lanes[0], lanes[1:]
	for i := range others {
		others[i].wanted = others[i].willing && first.wanted
		first.needed = first.needed || others[i].running()
	}
	return func() {
		for i := range others {
			others[i].wanted = others[i].wanted && first.holder == session
		}
	}
}
