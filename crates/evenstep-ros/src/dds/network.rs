//! Chooses the network and the domain on which a run meets other programs.

use std::env;
use std::net::{IpAddr, Ipv4Addr};

use evenstep_diagnostics::{Error, Result, listed, printable};

/// The highest domain whose ports fit in 16 bits.
const MAX_DOMAIN: u16 = 232;

/// Where a participant announces itself, and looks for others.
///
/// RustDDS listens on every address of the machine whatever this says, so it cannot be held to one machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    All,
    Interface(IpAddr),
}

impl Network {
    /// `name` is `localhost`, `all`, or an interface's name or address. There need be none on a machine whose
    /// only network is its own loopback.
    pub fn choose(name: Option<&str>) -> Result<Network> {
        let mut interfaces = netdev::get_interfaces();
        interfaces.retain(|interface| !interface.ipv4.is_empty());
        interfaces.sort_by_key(|interface| interface.index);
        let names = || listed(interfaces.iter().map(|interface| printable(&interface.name)));
        let loopback = Network::Interface(Ipv4Addr::LOCALHOST.into());
        match name {
            Some("localhost") => Ok(loopback),
            Some("all") => Ok(Network::All),
            None if !interfaces.is_empty()
                && interfaces.iter().all(|interface| interface.is_loopback()) =>
            {
                Ok(loopback)
            }
            None => Err(Error::input(
                "ROS 2 listens on every network of this machine, where anyone could set the inputs and read the topics",
                "accept that with `--ros-network localhost`, which announces the run only on this machine; or give \
                 `all`, or an interface such as eth0, to announce it there",
            )),
            Some(name) => {
                let addresses = interfaces
                    .iter()
                    .flat_map(|it| it.ipv4.iter().map(|net| (&it.name, net.addr())));
                let mut found =
                    addresses.filter(|(own, address)| *own == name || address.to_string() == name);
                found.next().map(|(_, address)| Network::Interface(address.into())).ok_or_else(
                    || {
                        let help = format!(
                            "give `localhost`, `all`, or one of the interfaces: {}",
                            names()
                        );
                        Error::input(
                            format!("this machine has no network `{}`", printable(name)),
                            help,
                        )
                    },
                )
            }
        }
    }
}

/// The one that `ROS_DOMAIN_ID` names, or 0.
pub fn domain_from_environment() -> Result<u16> {
    let given = env::var_os("ROS_DOMAIN_ID").filter(|text| !text.is_empty()).unwrap_or("0".into());
    let text = given.to_string_lossy();
    text.trim().parse().ok().filter(|&domain| domain <= MAX_DOMAIN).ok_or_else(|| {
        Error::input(
            format!("ROS_DOMAIN_ID is `{}`", printable(&text)),
            format!("give it a number from 0 to {MAX_DOMAIN}"),
        )
    })
}
