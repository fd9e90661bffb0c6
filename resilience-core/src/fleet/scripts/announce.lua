-- Stores what a replica says of itself, or without a profile takes it off the list. Gives the formats that are
-- in use, and the eviction policy of a server whose memory is limited.
local replicas, profiles, formats = KEYS[2], KEYS[3], KEYS[4]

local SWEEP_EVERY = 10000
-- Replicas of every format write to `formats` three times in this long, by the server's own clock.
local FORMAT_LASTS = 33000

local function sweep()
    call('HSET', state, 'swept', now)
    each_notice(function(subject, notice)
        if cjson.decode(notice).ends <= now then
            post(subject, nil)
        end
    end)
    call('ZREMRANGEBYSCORE', replicas, '-inf', now - GONE)
    for _, id in ipairs(call('HKEYS', profiles)) do
        if not call('ZSCORE', replicas, id) then
            call('HDEL', profiles, id)
        end
    end
end

local function main()
    save_clock()
    if request.profile then
        call('HSET', profiles, request.id, request.profile)
    else
        call('ZREM', replicas, request.id)
    end
    call('PEXPIRE', profiles, KEPT)
    if now - (call('HGET', state, 'swept') or 0) >= SWEEP_EVERY then
        sweep()
    end
    call('ZADD', formats, server_time, request.format)
    call('PEXPIRE', formats, KEPT)
    local in_use = call('ZRANGEBYSCORE', formats, server_time - FORMAT_LASTS, '+inf')
    for index, format in ipairs(in_use) do
        in_use[index] = format + 0
    end
    -- Some servers do not allow this command, which is no reason to fail.
    local memory = tostring(redis.pcall('INFO', 'memory'))
    local is_limited = memory:find('\nmaxmemory:[1-9]')
    return { in_use, is_limited and memory:match('\nmaxmemory_policy:([%w-]+)') or false }
end
