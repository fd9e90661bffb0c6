//! A cluster of three primaries. The first has the slot of the fleet `shop`, and a replica.

use super::server::{Server, free_address};
use super::until;

pub struct Cluster {
    pub primaries: [Server; 3],
    pub standby: Server,
    slot: String,
}

impl Cluster {
    pub fn start() -> Self {
        let start = || {
            let (address, bus) = (free_address(), free_address().port().to_string());
            let ip = address.ip();
            let more = format!(
                "--cluster-enabled yes --cluster-port {bus} --cluster-announce-ip {ip} \
                 --cluster-node-timeout 2000"
            );
            (Server::with(address, &more), bus)
        };
        let nodes = [(); 4].map(|()| start());
        let slot: u32 = nodes[0].0.get(&["CLUSTER", "KEYSLOT", "{shop}"]);
        for (number, (first, last)) in
            [(0, slot), (slot + 1, 16_000), (16_001, 16_383)].iter().enumerate()
        {
            let node = &nodes[number].0;
            node.run(&["CLUSTER", "ADDSLOTSRANGE", &first.to_string(), &last.to_string()]);
            node.run(&["CLUSTER", "SET-CONFIG-EPOCH", &(number + 1).to_string()]);
        }
        for (number, (node, _)) in nodes.iter().enumerate() {
            for (other, bus) in &nodes[..number] {
                let (ip, port) = (other.address.ip().to_string(), other.address.port().to_string());
                node.run(&["CLUSTER", "MEET", &ip, &port, bus]);
            }
        }
        let [first, second, third, standby] = nodes.map(|(node, _)| node);
        let cluster = Self { primaries: [first, second, third], standby, slot: slot.to_string() };
        until(|| cluster.all_say(&["CLUSTER", "INFO"], "cluster_state:ok"));
        cluster.standby.run(&["CLUSTER", "REPLICATE", &id(&cluster.primaries[0])]);
        until(|| cluster.standby.is_in_sync() && cluster.all_say(&["CLUSTER", "NODES"], "slave"));
        cluster
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Server> {
        self.primaries.iter().chain([&self.standby])
    }

    fn all_say(&self, command: &[&str], words: &str) -> bool {
        self.nodes().all(|node| node.get::<String>(command).contains(words))
    }

    /// Moves the fleet's slot to the second primary. `halfway` runs while each has some of its keys.
    pub fn move_slot(&self, halfway: impl Fn()) {
        let ([from, to, _], slot) = (&self.primaries, &*self.slot);
        to.run(&["CLUSTER", "SETSLOT", slot, "IMPORTING", &id(from)]);
        from.run(&["CLUSTER", "SETSLOT", slot, "MIGRATING", &id(to)]);
        let (ip, port) = (to.address.ip().to_string(), to.address.port().to_string());
        let mut halfway = Some(halfway);
        while let Some(key) =
            from.get::<Vec<String>>(&["CLUSTER", "GETKEYSINSLOT", slot, "1"]).pop()
        {
            from.run(&["MIGRATE", &ip, &port, &key, "0", "5000", "REPLACE"]);
            halfway.take().inspect(|halfway| halfway());
        }
        for node in [to, from] {
            node.run(&["CLUSTER", "SETSLOT", slot, "NODE", &id(to)]);
        }
    }
}

fn id(node: &Server) -> String {
    node.get(&["CLUSTER", "MYID"])
}
