package mapping

import (
	"errors"
	"maps"
)

var errTakenOver = errors.New("another delivery of this request has taken the claim over, and may have answered SUCCESS")

// undo takes back the claim of a Create or Update that failed.
func (p *planner) undo(ev *Event, slot Slot) error {
	switch {
	case slot.Attempt == ev.Attempt:
		p.restore(ev.Owner, ev.Previous, slot.Undone)
	case !slot.Deleted && slot.Equal(ev.Claim) && (ev.Previous == nil || !slot.Equal(ev.Previous.Claim)):
		return errTakenOver
	case slot.Attempt != "" && !slot.At.Before(ev.At) && (ev.Previous == nil || slot.Attempt != ev.Previous.Attempt):
		// A later event has replaced our claim. If that fails too, it must not put ours back.
		slot.Undone = merged(slot.Undone, map[string]*Slot{ev.Attempt: ev.Previous})
		p.record.Claims[ev.Owner] = slot
	}
	return nil
}

// restore puts back the latest earlier slot that has not failed.
func (p *planner) restore(owner Owner, previous *Slot, undone map[string]*Slot) {
	p.needsFence = true
	undone = maps.Clone(undone)
	for previous != nil {
		earlier, failed := undone[previous.Attempt]
		if !failed {
			break
		}
		undone = merged(undone, previous.Undone)
		delete(undone, previous.Attempt)
		previous = earlier
	}
	if previous == nil {
		delete(p.record.Claims, owner)
		return
	}
	restored := *previous
	if restored.Attempt != "" { // its invocation may still fail
		restored.Undone = merged(restored.Undone, undone)
	}
	if p.checkOtherClaims(owner, restored.Claim) != nil {
		// Another resource has taken the username since. The groups go back, and the rollback will name it.
		restored.Type, restored.Username, restored.Groups = Standard, "", restored.AllGroups()
	}
	p.setSlot(owner, restored)
}

func merged(a, b map[string]*Slot) map[string]*Slot {
	all := map[string]*Slot{}
	maps.Copy(all, a)
	maps.Copy(all, b)
	return all
}
