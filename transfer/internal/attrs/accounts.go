package attrs

import (
	"os/user"
	"strconv"
	"sync"

	"github.com/warp/warp/protocol"
)

// maxAccounts bounds what a peer can make a receiver remember.
const maxAccounts = 1 << 16

// accounts caches look-ups of users and groups, each of which may go to a directory server.
type accounts struct {
	mu    sync.Mutex
	cache map[protocol.Owner]*protocol.Owner
}

func (a *accounts) complete(key protocol.Owner, lookUp func(*protocol.Owner)) *protocol.Owner {
	a.mu.Lock()
	defer a.mu.Unlock()
	if owner := a.cache[key]; owner != nil {
		return owner
	}
	if a.cache == nil || len(a.cache) == maxAccounts {
		a.cache = map[protocol.Owner]*protocol.Owner{}
	}
	owner := new(key)
	lookUp(owner)
	a.cache[key] = owner
	return owner
}

// named adds the names that this host has for the numbers.
func (a *accounts) named(uid, gid uint32) *protocol.Owner {
	return a.complete(protocol.Owner{UID: uid, GID: gid}, func(o *protocol.Owner) {
		if u, err := user.LookupId(strconv.FormatUint(uint64(uid), 10)); err == nil {
			o.User = u.Username
		}
		if g, err := user.LookupGroupId(strconv.FormatUint(uint64(gid), 10)); err == nil {
			o.Group = g.Name
		}
	})
}

// local returns this host's numbers for another host's owner.
func (a *accounts) local(owner *protocol.Owner) (uid, gid uint32) {
	owner = a.complete(*owner, func(o *protocol.Owner) {
		if u, err := user.Lookup(o.User); err == nil {
			o.UID = parseID(u.Uid, o.UID)
		}
		if g, err := user.LookupGroup(o.Group); err == nil {
			o.GID = parseID(g.Gid, o.GID)
		}
	})
	return owner.UID, owner.GID
}

func parseID(text string, otherwise uint32) uint32 {
	if id, err := strconv.ParseUint(text, 10, 32); err == nil {
		return uint32(id)
	}
	return otherwise
}
