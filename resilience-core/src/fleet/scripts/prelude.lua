-- The start of every script: the fleet's clock, and the handling of errors.
--
-- KEYS[1] is the fleet's state. ARGV[1] is the earliest time that it can be by the replica's own clock, or 0.
-- ARGV[2] is the request, as JSON. All times are milliseconds.
local state, earliest, request = KEYS[1], tonumber(ARGV[1]), cjson.decode(ARGV[2])

-- A replica is silent, and then forgotten, this long after its last word.
local SILENT, GONE = 3000, 15000
-- The keys outlast the last replica by this long.
local KEPT = 60000

-- The server's own time, the fleet's time before this request corrects it, and the fleet's time after.
local server_time, uncorrected, now
-- The server's reason to refuse a command, the key of the latest command, and a key that holds corrupt data.
local refusal, touched, corrupt

local function call(command, key, ...)
    touched = key
    local reply = redis.pcall(command, key, ...)
    if type(reply) == 'table' and reply.err then
        refusal = not reply.err:find('^WRONGTYPE') and reply.err or nil
        error('the command has failed')
    end
    return reply
end

-- The fleet's time is the server's plus an offset. It never goes back, and a replica that has read it before
-- corrects the offset, so a new primary with another clock changes nothing.
local function read_clock()
    local time, stored = redis.call('TIME'), call('HMGET', state, 'offset', 'last')
    server_time = time[1] * 1000 + math.floor(time[2] / 1000)
    uncorrected = server_time + (stored[1] or 0)
    local has_jumped = earliest > 0 and (uncorrected < earliest or uncorrected > earliest + 2000)
    now = math.max(has_jumped and earliest or uncorrected, stored[2] or 0)
    assert(now < 2 ^ 46)
end

-- A script's first write. A server that is full or read-only refuses it, and then nothing has changed.
local function save_clock()
    call('HSET', state, 'offset', now - server_time, 'last', now)
    call('PEXPIRE', state, KEPT)
end

-- A stamp is the field that changes with a hash's contents, so that replicas read those only then.
local function read_stamp(key)
    return (call('HGET', key, 'stamp') or 0) + 0
end

local function renew_stamp(key)
    call('HSET', key, 'stamp', math.max(now, read_stamp(key) + 1))
end

-- Calls `visit` with each field of the state that is a notice, and its subject.
local function each_notice(visit)
    local fields = call('HGETALL', state)
    for i = 1, #fields, 2 do
        if fields[i]:find(':') then
            visit(fields[i], fields[i + 1])
        end
    end
end

-- Posts a breaker's notice for all replicas to read, or with nil takes it down.
local function post(subject, notice)
    if notice then
        call('HSET', state, subject, cjson.encode(notice))
    else
        call('HDEL', state, subject)
    end
    renew_stamp(state)
end

-- Does the work for one breaker or rate. If its data is corrupt the result is false, and the others go on.
local function isolated(work, ...)
    local is_done, result = pcall(work, ...)
    assert(not refusal)
    corrupt = is_done and corrupt or not is_done and touched
    return is_done and result
end

-- Any error that is not the server's comes from data that no replica wrote, under the key that was last read.
local function run(main)
    local is_done, result = pcall(function()
        read_clock()
        return main()
    end)
    if is_done then
        return { now, corrupt or false, result }
    end
    return redis.error_reply(refusal or 'CORRUPT ' .. (touched or state))
end

