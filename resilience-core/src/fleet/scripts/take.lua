-- Takes tokens of some rates for one replica, and records what it has spent or given back.
--
-- A rate is a hash. Each field is a time, and holds the tokens that come back then. Tokens are granted only
-- while their sum is below the rate. The field `meta` holds the rest, as JSON.
--
-- Each answer has a summary of these times, in a few *parts*. If the server loses the hash, replicas write their
-- summaries back, under negative times. They overlap, so each such field keeps the highest count.
local latest_answer = KEYS[2]

local PARTS = 10
-- A replica that still waits asks again within a second.
local ASKS_AGAIN = 1500
-- Replicas that are refused are told to come back this far apart, which bounds the server's load.
local SPACING = 2
-- The hash outlasts its tokens by this long, and an answer is kept for this long.
local SPARE, ANSWER_KEPT = 10000, 600000

-- The loops below run over every field, and Redis makes a global slow to look up.
local abs, ceil, pairs, tonumber = math.abs, math.ceil, pairs, tonumber

local function round_up(time, step)
    return ceil(time / step) * step
end

-- The tokens by field, without those that have come back, and the meta data if there is any.
local function read(key)
    local fields, tokens, meta = call('HGETALL', key), {}, nil
    for i = 1, #fields, 2 do
        local time = tonumber(fields[i])
        if fields[i] == 'meta' then
            meta = cjson.decode(fields[i + 1])
        elseif time > now or -time > now then
            tokens[time] = fields[i + 1] + 0
        else
            call('HDEL', key, fields[i])
        end
    end
    return tokens, meta
end

-- What replicas of format 1 have spent, as a summary. Each has a list of times and tokens under its id and a
-- serial number, and only its latest list counts.
local function import(key, part)
    local fields, latest, summary = call('HGETALL', key), {}, {}
    for i = 1, #fields, 2 do
        local id, serial = fields[i]:match('^(.*)%.(%d+)$')
        if not latest[id] or latest[id].serial < serial + 0 then
            latest[id] = { serial = serial + 0, entries = cjson.decode(fields[i + 1]) }
        end
    end
    for _, ledger in pairs(latest) do
        for _, entry in ipairs(ledger.entries) do
            local time = round_up(entry[1], part)
            summary[time] = (summary[time] or 0) + (entry[1] > now and entry[2] or 0)
        end
    end
    return summary
end

-- When so many of the tokens will have come back.
local function time_of_return(tokens, wanted)
    local times, time = {}, now
    for field in pairs(tokens) do
        times[#times + 1] = field < 0 and -field or field
    end
    table.sort(times)
    for _, later in ipairs(times) do
        if wanted > 0 and later > time then
            time, wanted = later, wanted - (tokens[later] or 0) - (tokens[-later] or 0)
        end
    end
    return time
end

-- Grants up to `want` tokens, or none unless `need` are free. Gives them, and when more may be: `need` after a
-- refusal, or else one.
--
-- The call that has waited longest has a claim, and nobody else gets the tokens that it needs. Without that,
-- cheap calls would take each token before an expensive call had enough.
local function grant(ask, tokens, free, meta)
    local waited_since, claim = now - (ask.waited or 0), meta.claim
    claim = claim and claim.replica ~= latest_answer and claim.lapses > now and claim or nil
    local is_behind = claim and claim.since <= waited_since
    local kept = is_behind and claim.tokens or 0
    local granted = free - kept >= ask.need and math.min(ask.want, free - kept) or 0
    local free_at = now
    if granted < ask.want then
        free_at = time_of_return(tokens, math.min(kept + (granted > 0 and granted + 1 or ask.need), ask.rate) - free)
        -- Tokens that a replica has leased ahead may be given back when its lease ends.
        free_at = (meta.leased_until or 0) > now and math.min(free_at, meta.leased_until) or free_at
        meta.back_at = math.min(math.max(meta.back_at or 0, now) + SPACING, now + 1000)
        if granted == 0 and not is_behind and ask.wait and free_at - now <= ask.wait then
            claim = { replica = latest_answer, tokens = ask.need, since = waited_since, lapses = now + ASKS_AGAIN }
        end
    end
    meta.claim = claim
    return granted, free_at
end

-- The answer is empty if the replica is to write back its summary first.
local function take(key, ask)
    local imported = ask.import and import(KEYS[ask.import], ask.part) or {}
    local tokens, meta = read(key)
    local function set(field, count)
        if abs(field) > now and count ~= (tokens[field] or 0) then
            tokens[field] = count
            call('HSET', key, field, count)
        end
    end

    -- `seen` is when the replica last read the hash, and all tokens that had been taken by then. The server has
    -- lost data if it knows of fewer, or if it has begun the hash anew since.
    local is_lost = ask.seen and (not meta or ask.seen[1] >= meta.since and ask.seen[2] > meta.taken)
    if is_lost or ask.seen and ask.seen[1] < meta.since then
        if not ask.known then
            return {}
        elseif is_lost then
            call('DEL', key)
            tokens, meta = {}, nil
        end
        for _, entry in ipairs(ask.known) do
            imported[entry[1]] = math.max(imported[entry[1]] or 0, entry[2])
        end
    end
    for time, count in pairs(imported) do
        set(-time, math.max(tokens[-time] or 0, count))
    end
    local reported = 0
    for _, change in ipairs(ask.changes or {}) do
        local count = ask.only_adds and math.max(change[2], 0) or change[2]
        set(change[1], (tokens[change[1]] or 0) + count)
        reported = reported + count
    end
    meta = meta or { since = now, taken = 0 }

    local counted = 0
    for _, count in pairs(tokens) do
        counted = counted + count
    end
    local was_short = now - (meta.back_at or 0) < ASKS_AGAIN
    local granted, free_at = grant(ask, tokens, ask.rate - math.max(counted, 0), meta)
    set(ask.back, (tokens[ask.back] or 0) + granted)
    meta.taken = meta.taken + math.max(reported, 0) + granted
    if ask.lease and (granted > 0 or ask.want == 0) then
        meta.leased_until = math.max(meta.leased_until or 0, now + ask.lease)
    end

    local summary, last, length, before = {}, now, ask.part, math.floor(now / ask.part)
    for part = 1, PARTS do
        summary[part] = 0
    end
    for field, count in pairs(tokens) do
        local time = field < 0 and -field or field
        local part = ceil(time / length) - before
        part = part < PARTS and part or PARTS
        summary[part], last = summary[part] + count, time > last and time or last
    end
    if last > now then
        call('HSET', key, 'meta', cjson.encode(meta))
        call('PEXPIRE', key, round_up(last, ask.part) - now + SPARE)
    end
    return { granted, free_at - now, math.max((meta.back_at or 0) - now, 0), was_short and 1 or 0, meta.taken, unpack(summary) }
end

-- A replica that got no answer sends the same request again, and then gets the same answer.
local function main()
    save_clock()
    local stored = call('GET', latest_answer)
    stored = stored and cjson.decode(stored)
    if stored and stored.serial >= request.serial then
        return stored.answer
    end
    if not stored then
        -- If this key cannot be written, the script fails before it has taken any token.
        call('SET', latest_answer, '{"serial":0}', 'PX', ANSWER_KEPT)
    end
    local answers = {}
    for index, ask in ipairs(request.asks) do
        -- Nobody knows whether a repeated request has been carried out if its answer is gone. Tokens that it
        -- gives back then stay spent.
        ask.only_adds = request.is_repeated and not stored
        answers[index] = isolated(take, KEYS[2 + index], ask)
    end
    local answer = { now, answers }
    call('SET', latest_answer, cjson.encode({ serial = request.serial, answer = answer }), 'PX', ANSWER_KEPT)
    return answer
end
