-- One round of one replica: it is counted, acts in its breakers' outages, and learns what has changed.
--
-- A breaker in trouble has a notice in the state, and a key of its own. During a vote that key holds the
-- replicas' reports. Once the notice has `voters`, the breaker is open everywhere, and the key says who probes.
local replicas, controls = KEYS[2], KEYS[3]

local VOTE_LASTS, REPORT_LASTS, TALLY_EVERY = 5000, 4000, 250
-- A turn to probe lapses unless it is renewed. A replica that may be broken itself asks for it after the others.
local TURN, HANDICAP = 2000, 1000
-- An outage that nobody probes is forgotten.
local UNPROBED = 60000

-- The replicas whose `answered` is so recent. That is the time of the latest notices that they have acted on.
local function count_since(time)
    return call('ZCOUNT', replicas, time, now)
end

local function reaches(calls, rule)
    return calls[2] > 0 and calls[2] * 100 >= calls[1] * rule.failure_rate
end

-- Gives the voters and the replicas that have a say, if the pooled calls meet the rule. A report has the calls
-- and failures of several spans, and the shortest span with `min_calls` decides.
local function tally(reports, rule)
    for span = 1, #reports[1].spans do
        local pooled, voters, with_traffic = { 0, 0 }, 0, 0
        for _, report in ipairs(reports) do
            local spans, own = report.spans, span
            pooled = { pooled[1] + spans[span][1], pooled[2] + spans[span][2] }
            if report.has_traffic or spans[span][1] > 0 then
                while spans[own][1] == 0 and own < #spans do
                    own = own + 1
                end
                with_traffic = with_traffic + 1
                voters = voters + (reaches(spans[own], rule) and 1 or 0)
            end
        end
        if pooled[1] >= rule.min_calls then
            return reaches(pooled, rule) and voters or 0, with_traffic
        end
    end
    return 0, 0
end

-- It opens if at least two replicas vote, and they are a majority. A replica that has seen the vote and has no
-- traffic abstains. One that has not answered counts against, however far away it is.
local function count_votes(key, subject, rule, began)
    local fields, reports = call('HGETALL', key), {}
    for i = 1, #fields, 2 do
        local report = fields[i] ~= 'began' and fields[i] ~= 'tallied' and cjson.decode(fields[i + 1])
        reports[#reports + 1] = report and now - report.at <= REPORT_LASTS and report or nil
    end
    local voters, with_traffic = tally(reports, rule)
    local live = math.max(count_since(now - GONE), request.replicas)
    local with_say = with_traffic + live - count_since(math.max(began + 1, now - SILENT))
    if voters >= 2 and voters * 2 > with_say then
        call('DEL', key)
        call('HSET', key, 'due', now + rule.cooldown)
        post(subject, { since = now, ends = now + rule.cooldown + UNPROBED, voters = voters, replicas = with_say })
    end
end

-- Only a report that has a `rule` is a vote. One replica alone cannot open the others, so they are asked for their
-- reports only once a second replica has voted.
local function report(key, subject, notice, action)
    if not notice then
        if not action.rule then
            return
        end
        local first = call('HGET', key, 'first')
        call('DEL', key)
        if not first or first == request.id then
            return call('HSET', key, 'first', request.id)
        end
    end
    if action.rule and (not notice or notice.ends - now < VOTE_LASTS / 2) then
        post(subject, { since = notice and notice.since or now, ends = now + VOTE_LASTS })
    end
    local times = call('HMGET', key, 'began', 'tallied')
    local began, stored = (times[1] or now) + 0, { at = now, has_traffic = action.has_traffic, spans = action.spans }
    call('HSET', key, 'began', began, request.id, cjson.encode(stored))
    if action.rule and now - (times[2] or 0) >= TALLY_EVERY then
        call('HSET', key, 'tallied', now)
        count_votes(key, subject, action.rule, began)
    end
end

-- Gives the time until the replica may ask again for the turn to probe, or 0 if it has the turn.
local function probe(key, subject, notice, action)
    local turn = call('HMGET', key, 'due', 'prober', 'lapses')
    local due, is_own, lapses = (turn[1] or now) + 0, turn[2] == request.id, (turn[3] or 0) + 0
    if action.kind == 'ask' then
        local first_at = due + ((is_own or action.is_suspect) and HANDICAP or 0)
        local wait = math.min(math.max(first_at, lapses), due + action.patience) - now
        if wait > 0 then
            -- A probe that is under way ends long before its turn would lapse.
            return lapses > now and math.min(wait, TURN / 4) or wait
        end
    end
    if action.kind == 'failed' then
        due = action.cooldown and now + action.cooldown or due
        call('HSET', key, 'due', due, 'lapses', 0)
    else
        call('HSET', key, 'due', due, 'prober', request.id, 'lapses', now + TURN)
    end
    if notice.ends < math.max(due, now) + UNPROBED / 2 then
        notice.ends = math.max(due, now) + UNPROBED
        post(subject, notice)
    end
    return 0
end

local function act(key, item)
    local subject, action, stored = item.subject, item.action, call('HGET', state, item.subject)
    local notice, answer = stored and cjson.decode(stored), 0
    notice = notice and notice.ends > now and notice
    local opening = notice and notice.voters and notice.since or nil
    if opening ~= item.opening then
        -- The replica has yet to hear that an outage has begun or ended.
        return 1
    elseif action.kind == 'report' then
        report(key, subject, notice, action)
    elseif action.kind == 'recovered' then
        post(subject, nil)
    else
        answer = probe(key, subject, notice, action)
    end
    call('PEXPIRE', key, (notice and notice.ends - now or 0) + UNPROBED)
    return answer
end

local function main()
    save_clock()
    local was_missing = call('ZADD', replicas, math.min(request.answered or now, now), request.id)
    call('PEXPIRE', replicas, KEPT)
    local answers, notices = {}, {}
    for index, item in ipairs(request.actions or {}) do
        answers[index] = isolated(act, KEYS[3 + index], item)
    end
    local stamp = read_stamp(state)
    if stamp ~= request.stamp then
        each_notice(function(subject, notice)
            notices[#notices + 1] = { subject, notice }
        end)
    end
    local census = { count_since(now - GONE), count_since(now - SILENT), was_missing }
    return { census, read_stamp(controls), stamp, notices, answers }
end
