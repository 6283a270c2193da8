package api

import (
	"fmt"
	"math"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	"example.com/cadastre/eventlog/world"
)

const (
	// A full cache keeps the most frequent callers, and only they can reach a limit.
	rememberedCallers = 250_000
	// A write counts once for each writeUnitBytes begun, so the largest body is one whole burst.
	writeUnitBytes = 1 << 10
	writeBurst     = maxBodyBytes / writeUnitBytes
	// Bytes that a write only rewrites, such as the rest of a city, add nothing to the history and so cost less.
	rewriteUnitBytes = 64 << 10
)

// A limiter holds a token bucket for each caller, in bounded memory.
type limiter struct {
	buckets *otter.Cache[string, *rate.Limiter]
}

func newLimiter() *limiter {
	return &limiter{otter.Must(&otter.Options[string, *rate.Limiter]{MaximumSize: rememberedCallers})}
}

// take spends cost, or returns how long the caller must wait for that. A limit of 0 is none.
func (l *limiter) take(caller string, limit rate.Limit, burst, cost int) time.Duration {
	if limit == 0 {
		return 0
	}
	bucket, known := l.buckets.GetIfPresent(caller)
	if !known {
		bucket, _ = l.buckets.SetIfAbsent(caller, rate.NewLimiter(limit, burst))
	}
	if bucket.Limit() != limit { // the settings have changed
		bucket.SetLimit(limit)
		bucket.SetBurst(burst)
	}
	now := time.Now()
	if bucket.AllowN(now, cost) {
		return 0
	}
	lacking := float64(cost) - bucket.TokensAt(now)
	return max(time.Duration(lacking/float64(limit)*float64(time.Second)), 1)
}

// charge spends cost even if the bucket lacks it, so that the caller's next writes wait longer.
func (l *limiter) charge(caller string, cost int) {
	bucket, known := l.buckets.GetIfPresent(caller)
	// One reservation takes a burst at most.
	for now := time.Now(); known && cost > 0; cost -= writeBurst {
		bucket.ReserveN(now, min(cost, writeBurst))
	}
}

func writeUnits(bytes int) int { return max(1, (bytes+writeUnitBytes-1)/writeUnitBytes) }

// limitWrite charges the call's body to a player or an address.
func (c *call) limitWrite(caller string) error {
	perSecond := c.store.Settings().WritesPerSecond
	if wait := c.server.writes.take(caller, rate.Limit(perSecond)/1000, writeBurst, writeUnits(len(c.body))); wait > 0 {
		return c.rateLimited(wait, "writes_per_second is %s, and a write counts once for each KiB that it sends or adds to the history", perSecond)
	}
	return nil
}

// chargeOutcome charges a player for what a write did beyond its body, which only the rules can tell.
func (c *call) chargeOutcome(result world.Result) {
	logged := max(0, writeUnits(result.Logged)-writeUnits(len(c.body)))
	c.server.writes.charge(string(c.actor.Player()), logged+(result.Cost-result.Logged)/rewriteUnitBytes)
}

// rateLimited returns the refusal of a caller who must wait.
func (c *call) rateLimited(wait time.Duration, format string, args ...any) error {
	seconds := int(math.Ceil(wait.Seconds()))
	c.meta.retryAfter = seconds
	return world.Reject(world.RateLimited, "%s; try again in %d s", fmt.Sprintf(format, args...), seconds)
}
