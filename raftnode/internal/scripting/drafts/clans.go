package drafts

import "example.com/cadastre/eventlog/world"

type memberArguments struct {
	Clan   world.ClanID    `json:"clan" ctx:"required"`
	Player *world.PlayerID `json:"player"`
}

func (d *Draft) foundClan(a struct {
	ID     world.ClanID    `json:"id" ctx:"required"`
	Leader *world.PlayerID `json:"leader"`
}) ([]byte, error) {
	return nil, d.writeClan(memberArguments{a.ID, a.Leader}, func(m world.Membership) world.Command { return &world.FoundClan{Membership: m} })
}

func (d *Draft) addMember(a memberArguments) ([]byte, error) {
	return nil, d.writeClan(a, func(m world.Membership) world.Command { return &world.SetMember{Membership: m, In: true} })
}

func (d *Draft) expel(a memberArguments) ([]byte, error) {
	return nil, d.writeClan(a, func(m world.Membership) world.Command { return &world.SetMember{Membership: m} })
}

func (d *Draft) nameLeader(a memberArguments) ([]byte, error) {
	return nil, d.writeClan(a, func(m world.Membership) world.Command { return &world.NameLeader{Membership: m} })
}

func (d *Draft) writeClan(a memberArguments, command func(world.Membership) world.Command) error {
	player, err := d.whom(a.Player)
	if err != nil {
		return err
	}
	if err := a.Clan.Check(); err != nil {
		return refuse(err)
	}
	err = d.write(command(world.Membership{Clan: a.Clan, Player: player}), of(world.ReadClan, a.Clan), of(world.ReadPlayer, player))
	if err != nil {
		d.read(of(world.ReadPlayer, player)) // a refusal rests on their clan too
	}
	return err
}
